package kopsgroup_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/block"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/instance"
)

func TestAllIsInPlaceBeforePowerOn(t *testing.T) {
	w := start(t)
	network, securityGroup, placementGroup := w.VPC.AddNetwork("fr-par"), w.Instance.AddSecurityGroup("fr-par-1"), w.Instance.AddPlacementGroup("fr-par-1")
	balancer, inBalancer := w.balancer(network, "10.9.9.9")
	stop := w.Before(func(call core.Call) {
		if !strings.Contains(call.Body, "poweron") {
			return
		}
		server, _ := w.Instance.Server(strings.Split(call.Path, "/")[6])
		root, _ := w.Block.Volume(server.RootVolumeID)
		if server.PublicIP == "" || server.PrivateIP == "" || server.UserData["cloud-init"] != "#!/bin/sh" || !slices.Contains(root.Tags, clusterTag) || root.IOPS != 15000 {
			t.Errorf("powered on before it was complete: %+v with root %+v", server, root)
		}
	})
	machine := []string{
		size(2), flexible, inBalancer, `user_data = "#!/bin/sh"`, `root_volume_type = "sbs_15k"`, "root_volume_size_in_gb = 30",
		fmt.Sprintf("private_network_id = \"fr-par/%s\"\nplacement_group_id = \"fr-par-1/%s\"", network, placementGroup),
	}
	w.nodes(append(machine, `tags = ["team=a"]`, `labels = { "example.com/tier" = "web" }`)...).Apply().ExpectNoWarnings()
	stop()
	members, state := w.expectSettled(2), w.State(nodes)
	w.expectBackends(balancer, "10.9.9.9", members[0].PrivateIP, members[1].PrivateIP)
	for _, tag := range []string{"team=a", "noprefix=example.com/tier=web", "noprefix=kops.k8s.io/role=Node", "kubepool-owner=" + state.Get("owner_id")} {
		equal(t, "servers tagged "+tag, len(w.Instance.Servers(tag)), 2)
	}
	equal(t, "id", state.Get("id"), "fr-par-1/prod/nodes")
	equal(t, "image_id", state.Get("image_id"), members[0].ImageID)
	equal(t, "placement group", members[0].PlacementGroupID, placementGroup)
	equal(t, "provider_id", state.Get("servers.0.provider_id"), members[0].ProviderID())
	equal(t, "public_ip", state.Get("servers.0.public_ip"), members[0].PublicIP)
	equal(t, "private_ip", state.Get("servers.0.private_ip"), members[0].PrivateIP)
	w.ExpectEmptyPlan()

	// Tags, labels, the security group and the balancer change in place.
	machine = slices.DeleteFunc(machine, func(argument string) bool { return argument == inBalancer })
	w.nodes(append(machine, `tags = ["team=b"]`, fmt.Sprintf("security_group_id = %q", securityGroup))...).Apply().ExpectWarning("will leave the load balancer")
	equal(t, "servers", ids(w.expectSettled(2)), ids(members))
	equal(t, "retagged", len(w.Instance.Servers("team=b")), 2)
	equal(t, "still labelled", len(w.Instance.Servers("noprefix=example.com/tier=web")), 0)
	equal(t, "security group", w.members()[1].SecurityGroupID, securityGroup)
	equal(t, "revision", w.State(nodes).Int("revision"), 1)
	w.expectBackends(balancer, "10.9.9.9")
	w.ExpectEmptyPlan()
	w.destroyAll(balancer.ID, balancer.IPID)
}

func TestMissingStoppedAndRetaggedMembersAreRepaired(t *testing.T) {
	w := start(t)
	balancer, inBalancer := w.balancer("")
	w.nodes("min_size = 4", inBalancer).Apply()
	before := w.members()
	w.Must(w.Instance.DeleteServer(before[0].ID))
	w.Must(w.Instance.SetState(before[1].ID, instance.Stopped))
	w.Must(w.Instance.SetState(before[2].ID, instance.StoppedInPlace))
	w.Must(w.Instance.SetTags(before[3].ID, append(before[3].Tags, "by=hand")...))

	// The stale addresses must survive a refresh that is saved.
	w.Apply("-refresh-only")
	w.Apply().ExpectChange(nodes, "update").ExpectNoWarnings()
	after := w.expectSettled(4)
	equal(t, "kept servers", ids(after[:3]), ids(before[1:]))
	equal(t, "root volumes", len(w.Block.Volumes()), 4)
	equal(t, "tagged by hand", len(w.Instance.Servers("by=hand")), 0)
	w.expectBackends(balancer, addresses(after)...)
	w.ExpectEmptyPlan()

	w.Must(w.Instance.DeleteServer(after[0].ID))
	w.Must(w.LB.DeleteBalancer(balancer.ID, true))
	w.destroyAll()
}

func TestARescueKeepsTheServerAndItsFormerRoot(t *testing.T) {
	w := start(t)
	w.nodes(size(1)).Apply()
	server := w.members()[0]
	w.Must(w.Instance.SetState(server.ID, instance.Stopped))
	w.byHand(http.MethodPost, server.ID+"/detach-volume", `{"volume_id":"`+server.RootVolumeID+`"}`)
	w.TryApply().ExpectError(server.Name, "attach one")

	restored := w.Block.AddVolume(block.Spec{Name: "restored"})
	w.byHand(http.MethodPatch, server.ID, `{"volumes":{"0":{"id":"`+restored.ID+`","volume_type":"sbs_volume","boot":true}}}`)
	w.Apply()
	equal(t, "server", w.expectSettled(1)[0].ID, server.ID)
	equal(t, "volumes", len(w.Block.Volumes()), 2)
	w.ExpectEmptyPlan()
	w.destroyAll()
}

func TestAShrinkKeepsAServerThatIsUnderRescue(t *testing.T) {
	w := start(t)
	w.nodes(size(3), cloudOnly).Apply()
	rescued := w.members()[2]
	w.Must(w.Instance.SetState(rescued.ID, instance.Stopped))
	w.byHand(http.MethodPost, rescued.ID+"/detach-volume", `{"volume_id":"`+rescued.RootVolumeID+`"}`)
	restored := w.Block.AddVolume(block.Spec{Name: "restored"})
	w.byHand(http.MethodPatch, rescued.ID, `{"volumes":{"0":{"id":"`+restored.ID+`","volume_type":"sbs_volume","boot":true}}}`)

	w.nodes(size(2), cloudOnly).Apply()

	equal(t, "the rescued server is kept", slices.ContainsFunc(w.expectSettled(2), func(s instance.Server) bool { return s.ID == rescued.ID }), true)
	equal(t, "volumes, with both its roots", len(w.Block.Volumes()), 3)
}

func TestATaintWarnsOfTheVolumesThatItDeletes(t *testing.T) {
	const warning = "The replacement deletes data"
	w := start(t)
	w.nodes(size(1), "delete_attached_volumes = true").Apply()
	w.Run("taint", nodes).ExpectSuccess()
	w.Plan().ExpectChange(nodes, "replace").ExpectWarning(warning)
}

func TestALabelIsResolvedOnce(t *testing.T) {
	w := start(t)
	w.nodes(size(1)).Apply()
	image := w.members()[0].ImageID
	w.Must(w.Marketplace.Refresh("ubuntu_noble"))
	w.nodes(size(2), bigger, cloudOnly).Apply()
	for _, server := range w.expectSettled(2) {
		equal(t, "type", server.Type, "DEV1-L")
		equal(t, "image", server.ImageID, image)
	}
	w.nodes(size(2), bigger, cloudOnly, fmt.Sprintf("image = %q", image)).ExpectEmptyPlan()
	w.destroyAll()
}

func TestASavedPlanTagsServersAddedSinceAndAShrinkWarnsOfNoDrain(t *testing.T) {
	w := start(t)
	w.nodes(bounds(2, 6)).Apply()
	w.nodes(bounds(2, 6), `tags = ["a"]`).Plan()
	w.grow(2)
	w.ApplyPlan()
	w.expectSettled(4)
	equal(t, "tagged", len(w.Instance.Servers("a")), 4)
	w.nodes(bounds(1, 2)).Plan().ExpectWarning("2 servers will be removed").ExpectWarning("without Kubernetes")
}

func TestAGroupOfZeroLeavesNothingInTheCloud(t *testing.T) {
	w := start(t)
	w.nodes(size(1)).Apply()
	w.nodes(size(0)).Apply()
	w.expectSettled(0)
	w.ExpectEmptyCloud()
	w.ExpectEmptyPlan()
	w.nodes(bounds(0, 10)).Apply()
	w.expectSettled(0)
	w.destroyAll()
}

// Each case sets the modes that differ from the defaults, which all other tests run under.
func TestLifecycleUnderEveryMode(t *testing.T) {
	t.Parallel()
	for name, modes := range map[string]core.Modes{
		"lagging_lists": {ListLag: core.On, SmallPages: core.On, InstanceTags: core.TagsOr, RefusalStatus: core.Refusal409},
		"rate_limited":  {RateLimit: core.On, StockFailure: core.StockFailsAtPoweron, RefusalStatus: core.Refusal400, NICRelease: core.Immediate},
		"lenient":       {BackendRedundantChange: core.Accept, BackendShuffle: core.Off, LBWriteBeforeReady: core.Accept, RefusalStatus: core.Refusal412},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t, modes)
			if modes.ListLag == core.On {
				w.SetListLag(12 * 5e9) // a dozen requests
			}
			network := w.VPC.AddNetwork("fr-par")
			balancer, inBalancer := w.balancer(network)
			machine := fmt.Sprintf("%s\n%s\n%s\nprivate_network_id = %q", flexible, inBalancer, cloudOnly, network)
			w.nodes(machine, size(8)).Apply()
			w.expectSettled(8)
			w.nodes(machine, size(2), bigger).Apply()
			members := w.expectSettled(2)
			equal(t, "types", []string{members[0].Type, members[1].Type}, []string{"DEV1-L", "DEV1-L"})
			w.expectBackends(balancer, members[0].PrivateIP, members[1].PrivateIP)
			w.ExpectEmptyPlan()
			w.destroyAll(balancer.ID, balancer.IPID)
		})
	}
}
