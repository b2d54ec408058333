package kapsule_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

func TestTheKubeconfigIsRefusedUntilThereIsOne(t *testing.T) {
	f := start(t, core.Modes{})
	refusal := f.do(http.MethodGet, cluster+"/kubeconfig", "")
	f.is("status", refusal.Code, http.StatusForbidden)
	f.is("is permissions_denied", strings.Contains(refusal.Body.String(), "permissions_denied"), true)

	f.Kapsule.SetKubeconfig([]byte("abc"))
	answer := f.do(http.MethodGet, cluster+"/kubeconfig", "")
	f.is("answer", answer.Body.String(), `{"name":"kubeconfig","content_type":"application/octet-stream","content":"YWJj"}`)

	f.Kapsule.SetKubeconfig([]byte("user:\n  token: secret\n"))
	var file struct{ Content []byte }
	f.is("decoding", json.Unmarshal(f.do(http.MethodGet, cluster+"/kubeconfig?redacted=true", "").Body.Bytes(), &file), nil)
	f.is("redacted", string(file.Content), "user:\n  token: REDACTED_TOKEN\n")
}
