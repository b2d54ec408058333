package concurrent_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/block"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/instance"
)

// swapRoot gives a server a new root volume of the same size, as someone who restores a backup does.
func (p *pool) swapRoot(server instance.Server) {
	p.t.Helper()
	former, _ := p.Block.Volume(server.RootVolumeID)
	backup := p.Block.AddVolume(block.Spec{Name: "backup", Size: former.Size, IOPS: former.IOPS})
	p.cloud.Stop(server.ID)
	p.Must(p.Instance.SwapRoot(server.ID, backup.ID))
	p.Must(p.Instance.SetState(server.ID, instance.Running))
	p.Settle()
}

// keepOnlyTheNameTag leaves the volumes as release 0.1 made them, linked to their server by its name alone.
func (p *pool) keepOnlyTheNameTag() {
	for _, volume := range p.Block.Volumes() {
		tags := slices.DeleteFunc(volume.Tags, func(tag string) bool { return strings.HasPrefix(tag, "kubepool-server-id=") })
		p.Must(p.Block.SetTags(volume.ID, tags...))
	}
}

func TestARootVolumeThatWasTakenOffItsServerIsKept(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ renamed, onlyNameTag bool }{
		"renamed_server":                   {renamed: true},
		"only_the_name_tag":                {onlyNameTag: true},
		"renamed_server_only_the_name_tag": {renamed: true, onlyNameTag: true},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPool(t, poolkind.Kops)
			p.configure(sized(1)).Apply()
			server := p.Instance.Servers()[0]
			if c.onlyNameTag {
				p.keepOnlyTheNameTag()
			}
			if c.renamed {
				p.cloud.Rename(server.ID, "database")
			}
			p.swapRoot(server)

			p.configure(sized(2)).Apply()
			acctest.Equal(t, "the former root exists", exists(p.Workspace, server.RootVolumeID), true)
			acctest.Equal(t, "the server exists", exists(p.Workspace, server.ID), true)
			p.expectSettled(2, small)
		})
	}
}

func TestARenamedServerKeepsItsAddressAndRootUntilItGoes(t *testing.T) {
	p := newPool(t, poolkind.Kops)
	c := sized(1)
	c.Extra = `public_ip = "flexible"`
	p.configure(c).Apply()
	server, address := p.Instance.Servers()[0], p.Instance.IPs()[0]
	p.cloud.Rename(server.ID, "database")

	p.configure(c.Sized(poolkind.Fixed(2))).Apply()
	renamed, _ := p.Instance.Server(server.ID)
	acctest.Equal(t, "the address", renamed.PublicIP, address.Address)
	acctest.Equal(t, "the root", renamed.RootVolumeID, server.RootVolumeID)

	p.configure(c.On(medium)).Apply()
	acctest.Equal(t, "the address outlives its server", exists(p.Workspace, address.ID), false)
	acctest.Equal(t, "the root outlives its server", exists(p.Workspace, server.RootVolumeID), false)
	p.expectDestroyLeavesNothing()
}

func TestThePartsOfARenamedServerThatWasDeletedByHandAreRemoved(t *testing.T) {
	t.Parallel()
	for name, onlyNameTag := range map[string]bool{"linked_by_id": false, "only_the_name_tag": true} {
		t.Run(name, func(t *testing.T) {
			p := newPool(t, poolkind.Kops)
			c := sized(2)
			c.Extra = `public_ip = "flexible"`
			p.configure(c).Apply()
			if onlyNameTag {
				p.keepOnlyTheNameTag()
			}
			server := p.Instance.Servers()[0]
			p.cloud.Rename(server.ID, "database")
			p.Must(p.Instance.DeleteServer(server.ID))
			p.Settle()

			p.Apply()
			acctest.Equal(t, "volumes", len(p.Block.Volumes()), 2)
			acctest.Equal(t, "addresses", len(p.Instance.IPs()), 2)
			p.expectDestroyLeavesNothing()
		})
	}
}
