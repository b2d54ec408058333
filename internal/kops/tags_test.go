package kops

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
)

func TestParseTags(t *testing.T) {
	for name, c := range map[string]struct {
		tags string
		want Identity
	}{
		"current": {
			"noprefix=kops.k8s.io/cluster=prod noprefix=kops.k8s.io/instance-group=cp noprefix=kops.k8s.io/role=ControlPlane noprefix=kops.k8s.io/etcd=main",
			Identity{"prod", "cp", RoleControlPlane, "main"},
		},
		"legacy":              {"kops.k8s.io/cluster=prod instance-group=cp k8s.io/role=control-plane k8s.io/etcd=events", Identity{"prod", "cp", RoleControlPlane, "events"}},
		"legacy worker":       {"k8s.io/role=worker", Identity{Role: RoleNode}},
		"current wins":        {"kops.k8s.io/cluster=old noprefix=kops.k8s.io/cluster=new", Identity{Cluster: "new"}},
		"longer keys":         {"kops.k8s.io/cluster-x=y instance-groups=z noprefix=kops.k8s.io/roles=Node noprefix=kops.k8s.io/cluster", Identity{}},
		"an empty value":      {"noprefix=kops.k8s.io/cluster= kops.k8s.io/cluster=prod", Identity{Cluster: "prod"}},
		"a role kops refuses": {"noprefix=kops.k8s.io/role=Chef", Identity{Role: "Chef"}},
	} {
		if got := ParseTags(strings.Fields(c.tags)); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
	if ParseTags(nil).In("") {
		t.Error("an untagged object belongs to the empty name")
	}
}

func TestRetagKeepsWhatKopsStillReads(t *testing.T) {
	live := []string{"kops.k8s.io/cluster=prod", "team=old", NeedsUpdateTag, "kubepool-creating=true"}
	got := Identity{Cluster: "prod"}.Retag(live, []string{"team=new"}, ownership.Marks{Owner: "abc"})
	want := []string{"noprefix=kops.k8s.io/cluster=prod", "kops.k8s.io/cluster=prod", NeedsUpdateTag, "team=new", "kubepool-owner=abc"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestRoleLabels(t *testing.T) {
	for role, want := range map[Role]map[string]string{
		"":               {"node-role.kubernetes.io/node": ""},
		RoleControlPlane: {"node-role.kubernetes.io/control-plane": ""},
		RoleAPIServer:    {"node-role.kubernetes.io/api-server": ""},
		RoleBastion:      {},
	} {
		if diff := cmp.Diff(want, role.Labels()); diff != "" {
			t.Errorf("%q: %s", role, diff)
		}
	}
}

func TestNames(t *testing.T) {
	for _, name := range []string{"", "Prod", "a,b", "a b", "-a", "a.", "a..b", "a=b", "a/b", "é", "a\n", strings.Repeat("a", 254)} {
		if CheckClusterName(name) == nil {
			t.Errorf("%q passes for a cluster's name", name)
		}
	}
	if CheckGroupName(strings.Repeat("a", 64)) == nil {
		t.Error("a name too long for a label passes for a group's")
	}
	if err := CheckClusterName("prod-2.k8s.local"); err != nil {
		t.Error(err)
	}
	const fingerprint = "0f:a2:0a:d7:38:3e:65:45:08:6b:63:84:1c:ff:dc:ba"
	for name, want := range map[string]string{
		SSHKeyName("prod", fingerprint): "prod", SSHKeyName("prod-eu", fingerprint): "prod-eu", SSHKeyName("", fingerprint): "",
		SSHKeyName("prod", fingerprint[3:]): "", SSHKeyName("prod", fingerprint) + "-old": "",
	} {
		if got := ClusterOfSSHKey(name); got != want {
			t.Errorf("%q is of cluster %q, want %q", name, got, want)
		}
	}
}

func FuzzTags(f *testing.F) {
	f.Add("kops.k8s.io/cluster=prod,instance-group=a=b,k8s.io/role=control-plane,team=x")
	f.Add("noprefix=kops.k8s.io/cluster=,noprefix=kops.k8s.io/etcd=main,kubepool-owner=1,instance-groups=z")
	f.Fuzz(func(t *testing.T, text string) {
		tags := strings.Split(text, ",")
		id, user := ParseTags(tags), UserTags(tags)
		if got := ParseTags(user); got != (Identity{}) {
			t.Errorf("the user's tags %q say %+v", user, got)
		}
		written := id.Retag(tags, user, ownership.Marks{Owner: "abc"})
		if ParseTags(id.Tags()) != id || ParseTags(written) != id || !slices.Equal(UserTags(written), user) {
			t.Errorf("%q was written back as %q", tags, written)
		}
		if again := id.Retag(written, user, ownership.Marks{Owner: "abc"}); !SameSet(again, written) {
			t.Errorf("%q never settles: %q", written, again)
		}
	})
}
