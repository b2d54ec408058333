package live_test

import (
	"crypto/ed25519"
	"fmt"
	"slices"
	"strings"
	"testing"

	block "github.com/scaleway/scaleway-sdk-go/api/block/v1"
	"github.com/scaleway/scaleway-sdk-go/scw"
	"golang.org/x/crypto/ssh"

	"github.com/kubepool/terraform-provider-kubepool/internal/acceptance/live"
)

var (
	kopsGroup    = subject{kind: "kops_instance_group", area: live.Kops}
	kopsBalancer = subject{kind: "kops_api_load_balancer", area: live.Kops}
	kopsVolume   = subject{kind: "kops_etcd_volume", area: live.Kops}
	kopsKey      = subject{kind: "kops_ssh_key", area: live.Kops}
)

// expectGroup checks that each server has one root volume and one address, and returns the servers' IDs.
func (r *testRun) expectGroup(tier string, diskGB, servers int) []string {
	r.t.Helper()
	return r.expectCloud(contents{
		live.Server:  slices.Repeat([]string{"tier=" + tier}, servers),
		live.Volume:  slices.Repeat([]string{fmt.Sprintf("tier= size=%d", diskGB)}, servers),
		live.Address: slices.Repeat([]string{""}, servers),
	})[live.Server]
}

func TestLiveKopsInstanceGroup(t *testing.T) {
	r := start(t, kopsGroup)

	r.apply("create", nil)
	first := r.expectGroup("a", 10, 1)
	r.expectEmptyPlan()
	r.expectImport(r.resource()["id"], "rollout", "user_data")

	r.apply("update", variables{"tier": "b"})
	r.expectKept(1, first, r.expectGroup("b", 10, 1))

	r.apply("update", variables{"size": "2"})
	r.expectKept(1, first, r.expectGroup("b", 10, 2))
	r.expectDataSources(attributes{"servers": "2", "orphans": "0", "group": r.name})

	if r.hasActions() {
		r.invoke("kubepool_kops_delete_server", variables{"target_id": first[0]})
		r.expectKept(0, first, r.expectGroup("b", 10, 1))
		r.apply("update", nil)
		r.expectGroup("b", 10, 2)
	}

	r.apply("update", variables{"size": "1"})
	shrunk := r.expectGroup("b", 10, 1)

	r.apply("update", variables{"disk": "11"})
	r.expectKept(0, shrunk, r.expectGroup("b", 11, 1))
	r.expectEmptyPlan()
}

func TestLiveKopsLoadBalancer(t *testing.T) {
	r := start(t, kopsBalancer)

	r.apply("create", nil)
	created := r.expectCloud(contents{live.Balancer: {"tier=a frontends=2"}, live.Address: {""}})
	r.expectEmptyPlan()
	r.expectImport(r.resource()["id"])

	r.apply("update", variables{"tier": "b", "ports": "[443, 3988, 8443]"})
	updated := r.expectCloud(contents{live.Balancer: {"tier=b frontends=3"}, live.Address: {""}})
	r.expectKept(1, created[live.Balancer], updated[live.Balancer])
	r.expectKept(1, created[live.Address], updated[live.Address])
	r.expectEmptyPlan()
}

func TestLiveKopsEtcdVolume(t *testing.T) {
	r := start(t, kopsVolume)

	r.apply("create", nil)
	created := r.expectCloud(contents{live.Volume: {"tier=a size=5"}})
	r.expectEmptyPlan()
	r.expectImport(r.resource()["id"], "deletion_protection")

	r.apply("update", variables{"tier": "b", "size": "6"})
	r.expectKept(1, created[live.Volume], r.expectCloud(contents{live.Volume: {"tier=b size=6"}})[live.Volume])
	r.expectEmptyPlan()

	if r.hasActions() {
		r.invoke("kubepool_kops_delete_volume", variables{"target_id": createOrphanVolume(r)})
		r.expectCloud(contents{live.Volume: {"tier=b size=6"}})
	}
}

// createOrphanVolume makes a volume of the run's cluster that no resource owns, and returns its ID.
func createOrphanVolume(r *testRun) string {
	client, err := r.account.ScalewayClient()
	must(r.t, err)
	volume, err := block.NewAPI(client).CreateVolume(&block.CreateVolumeRequest{
		Name: r.name + "-orphan", ProjectID: r.account.Get(live.KopsProject), Tags: []string{live.ClusterTag + r.name},
		PerfIops: new(uint32(5000)), FromEmpty: &block.CreateVolumeRequestFromEmpty{Size: 5 * scw.GB},
	}, scw.WithContext(r.t.Context()))
	must(r.t, err)
	return volume.ID
}

// A key has no argument that changes in place, so the change is a replacement.
func TestLiveKopsSSHKey(t *testing.T) {
	r := start(t, kopsKey)

	first := newPublicKey(t)
	r.apply("create", variables{"public_key": first})
	r.expectCloud(contents{live.SSHKey: {first}})
	r.expectEmptyPlan()
	r.expectImport(r.resource()["id"])

	second := newPublicKey(t)
	r.apply("replace", variables{"public_key": second})
	r.expectCloud(contents{live.SSHKey: {second}})
}

// newPublicKey throws the private half away, because Scaleway lets a project's keys into all its servers.
func newPublicKey(t *testing.T) string {
	t.Helper()
	public, _, err := ed25519.GenerateKey(nil)
	must(t, err)
	key, err := ssh.NewPublicKey(public)
	must(t, err)
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))
}
