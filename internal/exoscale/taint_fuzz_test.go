package exoscale

import (
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubemeta"
)

func FuzzCheckTaint(f *testing.F) {
	for _, seed := range []string{"a:NoSchedule", ":NoSchedule", "NoSchedule", "a:b:NoExecute", "a:", "a b:NoExecute", "a:NoSchedule\n", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		parts := strings.Split(text, ":")
		last := len(parts) - 1
		length := len([]rune(strings.Join(parts[:last], ":")))
		valid := length >= 1 && length <= 255 && kubemeta.CheckEffect(parts[last]) == nil
		if err := CheckTaint(text); (err == nil) != valid {
			t.Errorf("%q: error %v", text, err)
		}
	})
}
