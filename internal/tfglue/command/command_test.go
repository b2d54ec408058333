package command

import (
	"context"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/diag"
)

type private map[string][]byte

func (p private) GetKey(_ context.Context, key string) ([]byte, diag.Diagnostics) { return p[key], nil }

func (p private) SetKey(_ context.Context, key string, value []byte) diag.Diagnostics {
	p[key] = value
	return nil
}

func TestOnlyAnotherProcessOfTheSameTerraformMeansADestroy(t *testing.T) {
	planning := NewSignature()
	for want, signer := range map[Command]Signature{Apply: planning, Destroy: NewSignature(), Unknown: {Provider: "old", Terraform: "an earlier run"}} {
		state := private{}
		signer.Sign(t.Context(), state)
		if got := planning.Running(t.Context(), state); got != want {
			t.Errorf("running %q, want %q", got, want)
		}
	}
	if got := planning.Running(t.Context(), private{}); got != Unknown {
		t.Errorf("with the state of an earlier release, running %q", got)
	}
}

func TestAFailedDestroyDoesNotMakeALaterDeleteOne(t *testing.T) {
	state := private{}
	Destroy.Pass(t.Context(), state)
	for _, want := range []Command{Destroy, Apply} {
		if got, _ := Take(t.Context(), state); got != want {
			t.Errorf("took %q, want %q", got, want)
		}
	}
}
