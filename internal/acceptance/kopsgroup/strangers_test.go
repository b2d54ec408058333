package kopsgroup_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

func TestAGroupStopsAtTheFirstServerThatComesBackWithOtherTags(t *testing.T) {
	w := start(t)
	rewriter := httptest.NewServer(http.HandlerFunc(func(answer http.ResponseWriter, request *http.Request) {
		if request.Method == http.MethodPost && strings.HasSuffix(request.URL.Path, "/servers") {
			body, _ := io.ReadAll(request.Body)
			request.Body = io.NopCloser(bytes.NewReader(bytes.ReplaceAll(body, []byte("kops.k8s.io"), []byte("KOPS.K8S.IO"))))
		}
		w.ServeHTTP(answer, request)
	}))
	t.Cleanup(rewriter.Close)
	w.Setenv("SCW_API_URL", rewriter.URL)
	w.nodes(size(5), flexible).TryApply().ExpectError("do not make it a member")
	equal(t, "servers that were made", len(w.Log().Writes().Matching("POST", "*/servers")), 1)
	w.ExpectEmptyCloud()
}

func TestAGroupAddsNoMoreOnceANewServerHasLostItsTags(t *testing.T) {
	w := start(t)
	w.nodes(size(0)).Apply()
	w.After(func(call core.Call) {
		if call.Matches("POST", "*/action") {
			for _, server := range w.members() {
				w.Must(w.Instance.SetTags(server.ID, "cleaned-up"))
			}
		}
	})
	w.nodes(size(1)).TryApply().ExpectError("is no longer a member")
	equal(t, "servers that were made", len(w.Instance.Servers()), 1)
	w.Plan().ExpectWarning("has lost the group's tags")
}
