package kubeapi_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubeapi"
)

const (
	quickPoll = 20 * time.Millisecond
	// ample is a timeout that only a failing test reaches.
	ample = time.Minute
)

var (
	kube kubetest.Server
	// planes are for the tests that need RBAC, a scheduler or controllers.
	planes kubetest.ControlPlanes
)

func TestMain(m *testing.M) {
	defer kube.Stop()
	defer planes.Stop()
	m.Run()
}

// fixture is a cluster with one ready Node, and a client for it.
type fixture struct {
	*kubetest.Cluster
	client *kubeapi.Client
	node   string
}

func setUp(t *testing.T) fixture {
	t.Helper()
	t.Parallel()
	cluster := kube.Cluster(t)
	f := fixture{Cluster: cluster, client: connect(t, kubeapi.Config{ConfigRaw: cluster.Kubeconfig}), node: cluster.Namespace + "-node"}
	f.AddNode(f.node, "scaleway://instance/fr-par-1/"+f.node, true)
	return f
}

func connect(t *testing.T, config kubeapi.Config) *kubeapi.Client {
	t.Helper()
	client, err := kubeapi.New(config, kubeapi.Options{UserAgent: "kubepool-test", PollInterval: quickPoll})
	must(t, err)
	return client
}

func (f fixture) seen(t *testing.T) kubeapi.Node {
	t.Helper()
	nodes, err := f.client.Nodes(t.Context())
	must(t, err)
	for _, node := range nodes {
		if node.Name == f.node {
			return node
		}
	}
	t.Fatalf("%s is not listed", f.node)
	return kubeapi.Node{}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("the error lacks %q:\n%v", part, err)
		}
	}
}
