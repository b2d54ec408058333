// Package command works out whether Terraform is running a destroy, which it does not tell a provider.
//
// An ordinary plan refreshes a resource and plans its removal in one provider process. A destroy does these
// in two, which the same Terraform process starts. So a refresh signs the private state, and a plan reads the signature.
package command

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
)

// Command is what Terraform is running.
type Command string

const (
	// Apply is any command but a destroy. It is the zero value, since the Delete of a replacement is told nothing.
	Apply Command = ""
	// Destroy is `terraform destroy`, or a plan or an apply with -destroy.
	Destroy Command = "destroy"
	// Unknown is a command that has not refreshed the resource. It is treated as Apply.
	Unknown Command = "unknown"
)

// The keys of private state.
const (
	signatureKey = "signature"
	commandKey   = "command"
)

// Private is a resource's private state.
type Private interface {
	GetKey(ctx context.Context, key string) ([]byte, diag.Diagnostics)
	SetKey(ctx context.Context, key string, value []byte) diag.Diagnostics
}

// Signature tells one provider process from all others.
type Signature struct {
	Provider string `json:"provider"`
	// Terraform stands for the process that has started the provider.
	Terraform string `json:"terraform"`
}

// NewSignature is called once for each configured provider.
func NewSignature() Signature {
	host, _ := os.Hostname() // failing that, the process ID has to do
	parent := map[string]string{"host": host, "id": strconv.Itoa(os.Getppid()), "started": startOf(os.Getppid())}
	return Signature{Provider: rand.Text(), Terraform: ownership.Digest(parent)}
}

// startOf returns when a process began, or "" outside Linux. In a container, Terraform can have the same process ID in every run.
func startOf(process int) string {
	const startTimeAfterName = 19
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", process))
	afterName := string(stat)[strings.LastIndex(string(stat), ")")+1:]
	if fields := strings.Fields(afterName); len(fields) > startTimeAfterName {
		return fields[startTimeAfterName]
	}
	return ""
}

// Sign follows a refresh or an apply of a resource.
func (s Signature) Sign(ctx context.Context, private Private) diag.Diagnostics {
	text, _ := json.Marshal(s) // two strings always encode
	return private.SetKey(ctx, signatureKey, text)
}

// Running returns the command that a plan of the resource is part of. Apply means that this process has refreshed it.
func (s Signature) Running(ctx context.Context, private Private) Command {
	var signed Signature
	text, _ := private.GetKey(ctx, signatureKey)
	switch err := json.Unmarshal(text, &signed); {
	case err == nil && signed == s:
		return Apply
	case err == nil && signed.Terraform == s.Terraform:
		return Destroy
	}
	return Unknown
}

// Pass hands the command from the plan of a removal to its Delete.
func (c Command) Pass(ctx context.Context, private Private) diag.Diagnostics {
	return private.SetKey(ctx, commandKey, []byte(strconv.Quote(string(c))))
}

// Take returns what the plan has passed, and keeps that out of the state of a Delete that fails.
func Take(ctx context.Context, private Private) (Command, diag.Diagnostics) {
	var passed Command
	text, _ := private.GetKey(ctx, commandKey)
	_ = json.Unmarshal(text, &passed) // with nothing passed, it is Apply
	return passed, private.SetKey(ctx, commandKey, nil)
}

// Advice is a last paragraph for the refusal of a removal. It is empty unless the command is Unknown.
func (c Command) Advice() string {
	if c != Unknown {
		return ""
	}
	return "With -refresh=false, the provider cannot tell a destroy from an apply that removes this resource. " +
		"To destroy, run the command without that option, or with KUBEPOOL_ALLOW_OUTAGE='*' in the environment."
}
