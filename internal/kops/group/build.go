package group

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	block "github.com/scaleway/scaleway-sdk-go/api/block/v1"
	instance "github.com/scaleway/scaleway-sdk-go/api/instance/v1"
	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
)

// suffixLength is what kops.MaxGroupNameLength leaves room for.
const suffixLength = 8

// boot is a server on its way to running.
type boot struct {
	server *instance.Server
	// asked is set once it has been powered on, after which stopped means failed.
	asked bool
}

// Add implements rollout.Cloud. It returns once the new members run and are in the balancer.
func (r *Driver) Add(ctx context.Context, n int, _ string) error {
	if err := cmp.Or(r.checkNotDoubling(), r.checkNoneLost(), r.resolveMachine(ctx)); err != nil {
		return err
	}
	first, err := r.createFirst(ctx)
	if err != nil {
		return err
	}
	boots := []*boot{{server: first}}
	for range n - 1 {
		boots = append(boots, &boot{})
	}
	built, err := keepDone(boots, func(b *boot) error { return r.build(ctx, b) })
	for _, b := range boots {
		if b.server != nil && readMarks(b.server.Tags).Run != "" {
			r.bearers[b.server.ID] = true
		}
	}
	if err = errors.Join(err, r.settleAddresses(ctx, built), r.awaitRunning(ctx, built)); ctx.Err() != nil {
		return cmp.Or(err, ctx.Err())
	}
	return errors.Join(err, r.join(ctx))
}

// checkNoneLost stops a run whose new servers drop out of the group, since it would add others for ever.
func (r *Driver) checkNoneLost() error {
	for _, server := range r.made {
		if !r.known[server.ID] && !r.gone[server.ID] {
			return fmt.Errorf("the new %s is no longer a member of %s, because something has changed its tags. No more were made. "+
				"Stop whatever edits the tags, delete that server, and apply again", describe(server), r.ref.what())
		}
	}
	return nil
}

// createFirst makes the first server of a batch, and deletes it again if the batch must not go on.
func (r *Driver) createFirst(ctx context.Context) (*instance.Server, error) {
	server, err := r.createServer(ctx)
	if err != nil {
		return nil, err
	}
	var refusal error
	switch {
	case !r.owns(server):
		// A group would add servers that it does not count for ever.
		refusal = fmt.Errorf("the new %s came back with the tags %q, which do not make it a member of %s, so it was deleted and no more were made",
			describe(server), server.Tags, r.ref.what())
	case r.run != "":
		// A newer run may have come and gone while the request was on its way.
		if _, err := r.members(ctx, cloudapi.Fresh); err != nil {
			return nil, err
		}
		refusal = r.checkNotOvertaken(ctx)
	}
	if refusal == nil {
		return server, nil
	}
	return nil, errors.Join(refusal, r.removeUnused(ctx, server))
}

func (r *Driver) removeUnused(ctx context.Context, server *instance.Server) error {
	if err := r.readRoots(ctx, []*instance.Server{server}, cloudapi.Fresh); err != nil {
		return err
	}
	leaving, err := r.claimParts(ctx, &Member{Server: server, root: r.roots[server.ID]})
	if err != nil {
		return err
	}
	leaving.unused = true
	return r.tearDown(ctx, []*departure{leaving})
}

// settleAddresses takes the mark of an unfinished create off the addresses while their servers
// start, when no other request is due. The servers' own marks let the next create find them.
func (r *Driver) settleAddresses(ctx context.Context, built []*boot) error {
	if !r.creating || r.spec.PublicIP != FlexibleIP || ctx.Err() != nil {
		return nil
	}
	return forEach(built, func(b *boot) error {
		for _, held := range b.server.PublicIPs {
			ip, err := r.kops.Address(ctx, r.ref.locate(held.ID))
			if ip != nil && r.ref.ownsPart(ip.Tags) {
				err = r.tagAddress(ctx, ip, r.partTags(b.server, false))
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (r *Driver) machineRequest() MachineRequest {
	return MachineRequest{Zone: r.ref.Cluster.Zone, Want: r.spec.Template, Applied: r.ref.Applied, Types: r.spec.Types}
}

// resolveMachine settles the image and the root volume of new members, once for the run.
func (r *Driver) resolveMachine(ctx context.Context) error {
	if r.image != nil {
		return nil
	}
	image, err := r.resolveImage(ctx, r.machineRequest())
	if err != nil {
		return err
	}
	r.root, err = r.chooseRoot(ctx, image)
	if err != nil {
		return err
	}
	r.image, r.spec.ImageID = &image, image.ID
	return nil
}

// build makes one server, with all in place before it is powered on.
func (r *Driver) build(ctx context.Context, b *boot) (err error) {
	if ctx.Err() != nil {
		return nil
	}
	if b.server == nil {
		b.server, err = r.createServer(ctx)
	}
	if err == nil {
		err = r.claimWhileStarting(ctx, b.server.ID)
	}
	if err != nil {
		return err
	}
	for _, step := range []func(context.Context, *instance.Server) error{r.attachNetwork, r.setUserData, r.finishRoot} {
		if err := step(ctx, b.server); err != nil {
			return err
		}
	}
	b.asked = true
	return r.act(ctx, b.server, instance.ServerActionPoweron)
}

// createOnce makes an object that find can tell by its server's name, should the answer be lost.
func createOnce[T any](ctx context.Context, r *Driver, operation string, create, find func(context.Context) (*T, error)) (made *T, err error) {
	write := func(ctx context.Context) (err error) {
		defer r.wrote()
		made, err = create(ctx)
		if err == nil && made == nil {
			err = cloudapi.Wrap(operation, cloudapi.BadAnswer("it lacks the object"))
		}
		return err
	}
	landed := func(ctx context.Context) (found bool, err error) {
		made, err = find(ctx)
		return made != nil, err
	}
	err = r.kops.Waiter.WhileBusy(ctx, func() error { return r.kops.Waiter.WriteOnce(ctx, write, landed) })
	if err != nil && (cloudapi.IsUncertain(err) || ctx.Err() != nil) {
		r.locked(func() { r.unsure = true })
	}
	return made, err
}

func (r *Driver) createAddress(ctx context.Context, server string) (*instance.IP, error) {
	scope, operation := r.ref.Cluster.Scope, fmt.Sprintf("reserve an address for server %q", server)
	return createOnce(ctx, r, operation, func(ctx context.Context) (*instance.IP, error) {
		tags := r.partTags(&instance.Server{Name: server}, r.creating)(nil)
		got, err := scaleway.Call(ctx, operation, r.kops.Instance.CreateIP,
			&instance.CreateIPRequest{Zone: scope.Zone, Project: &scope.ProjectID, Type: instance.IPTypeRoutedIPv4, Tags: tags})
		if err != nil || got.IP == nil || got.IP.ID == "" {
			return nil, err
		}
		r.kops.Made.Note(got.IP.ID)
		return got.IP, nil
	}, func(ctx context.Context) (*instance.IP, error) {
		listed, err := r.kops.Addresses.Fresh(ctx, scope)
		return pick.First(listed, func(ip *instance.IP) bool {
			return slices.Contains(ip.Tags, serverKey+server) && r.ref.ownsPart(ip.Tags)
		}), err
	})
}

func (r *Driver) serverRequest(name string) *instance.CreateServerRequest {
	root := &instance.VolumeServerTemplate{VolumeType: instance.VolumeVolumeTypeSbsVolume, Size: new(scw.Size(r.root.gb) * scw.GB)}
	if r.root.kind == LocalRoot {
		root.VolumeType = instance.VolumeVolumeTypeLSSD
	}
	made := marks{Marks: ownership.Marks{Inputs: ownership.Digest(r.spec.Triggers)}, userData: r.spec.UserData.mark(), madeAs: name}
	if r.progress != nil {
		made.Run = r.run // it goes with the progress, at no extra write
	}
	optional := func(id string) *string {
		if id == "" {
			return nil
		}
		return &id
	}
	return &instance.CreateServerRequest{
		Zone: r.ref.Cluster.Zone, Project: &r.ref.Cluster.ProjectID, Name: name, CommercialType: scaleway.InstanceType(r.spec.NodeType), Image: &r.image.ID,
		Volumes: map[string]*instance.VolumeServerTemplate{"0": root}, DynamicIPRequired: new(r.spec.PublicIP == DynamicIP),
		SecurityGroup: optional(cmp.Or(r.spec.SecurityGroupID, r.spec.KeptSecurityGroupID)), PlacementGroup: optional(r.spec.PlacementGroupID),
		Tags: r.serverTags(nil, made),
	}
}

func (r *Driver) createServer(ctx context.Context) (*instance.Server, error) {
	name := r.ref.Name + "-" + strings.ToLower(rand.Text()[:suffixLength])
	request := r.serverRequest(name)
	if r.spec.PublicIP == FlexibleIP {
		ip, err := r.createAddress(ctx, name)
		if err != nil {
			return nil, err
		}
		request.PublicIPs = &[]string{ip.ID}
	}
	operation := fmt.Sprintf("create server %q, a %s in %s", name, request.CommercialType, request.Zone)
	server, err := createOnce(ctx, r, operation, func(ctx context.Context) (*instance.Server, error) {
		got, err := scaleway.Call(ctx, operation, r.kops.Instance.CreateServer, request)
		if err != nil || got.Server == nil || got.Server.ID == "" {
			return nil, err
		}
		return got.Server, nil
	}, func(ctx context.Context) (*instance.Server, error) {
		listed, err := r.kops.Servers.Fresh(ctx, r.ref.Cluster.Scope)
		return pick.First(listed, func(server *instance.Server) bool { return server.Name == name && r.owns(server) }), err
	})
	switch {
	case err == nil:
		r.locked(func() {
			r.known[server.ID], r.vouched[server.ID], r.expected[server.ID] = true, true, true
			r.made = append(r.made, server)
		})
		r.kops.Made.Note(server.ID)
		if root := rootSlot(server); root != nil {
			r.kops.Made.Note(root.ID)
		}
	case request.PublicIPs != nil && ctx.Err() == nil:
		if failure := r.release(ctx, (*request.PublicIPs)[0], ""); failure != nil {
			r.locked(func() { r.unsure = true })
			err = errors.Join(err, failure)
		}
	case request.PublicIPs != nil:
		r.locked(func() { r.unsure = true })
	}
	return server, err
}

// attachNetwork is instant on a stopped server, and takes a minute on a running one.
func (r *Driver) attachNetwork(ctx context.Context, server *instance.Server) error {
	network := r.spec.NetworkID
	if network == "" {
		return nil
	}
	operation := fmt.Sprintf("attach %s to private network %s", describe(server), network)
	attach := func(ctx context.Context) error {
		defer r.wrote()
		defer r.kops.PrivateAddresses.Invalidate(r.network(network))
		_, err := scaleway.Call(ctx, operation, r.kops.Instance.CreatePrivateNIC,
			&instance.CreatePrivateNICRequest{Zone: server.Zone, ServerID: server.ID, PrivateNetworkID: network})
		return err
	}
	landed := func(ctx context.Context) (bool, error) {
		now, err := r.server(ctx, server.ID)
		return now != nil && slices.ContainsFunc(now.PrivateNics, func(nic *instance.PrivateNIC) bool { return nic.PrivateNetworkID == network }), err
	}
	return r.kops.Waiter.WhileBusy(ctx, func() error { return r.kops.Waiter.WriteOnce(ctx, attach, landed) })
}

func (r *Driver) setUserData(ctx context.Context, server *instance.Server) error {
	content := r.spec.UserData.Content
	if content == "" {
		return nil
	}
	operation := "set the user data of " + describe(server)
	err := r.kops.Waiter.WhileBusy(ctx, func() error {
		return scaleway.Do(ctx, operation, r.kops.Instance.SetServerUserData,
			&instance.SetServerUserDataRequest{Zone: server.Zone, ServerID: server.ID, Key: userDataName, Content: strings.NewReader(content)})
	})
	if api, ok := errors.AsType[*cloudapi.Error](err); ok && api.Status != 0 {
		// Rebuilt, since the error's text is already fixed.
		redacted := *api
		redacted.Message = "the API's own words are withheld, since they may quote the user data"
		return cloudapi.Wrap(operation, &redacted)
	}
	return err
}

// finishRoot comes last, so that the root volume's mark also says that the server is complete.
func (r *Driver) finishRoot(ctx context.Context, server *instance.Server) error {
	slot := rootSlot(server)
	if slot == nil {
		return cloudapi.BadAnswer("%s has no root volume", describe(server))
	}
	ref := r.ref.locate(slot.ID)
	// A server is always created with a root of the standard speed.
	if iops := iopsOf(r.root.kind); iops != 0 && iops != kops.StandardIOPS {
		if _, err := r.kops.AwaitVolume(ctx, kops.BlockAPI, ref); err != nil {
			return err
		}
		operation := "speed up the root volume of " + describe(server)
		err := r.write(ctx, func() error {
			_, err := scaleway.Call(ctx, operation, r.block.UpdateVolume,
				&block.UpdateVolumeRequest{Zone: ref.Zone, VolumeID: ref.ID, PerfIops: new(uint32(iops))})
			return err
		})
		// The repeat of a lost write is refused while the first is being carried out.
		if volume, readErr := r.kops.AwaitVolume(ctx, kops.BlockAPI, ref); readErr != nil || err != nil && (volume == nil || volume.IOPS != iops) {
			return cmp.Or(err, readErr)
		}
	}
	return r.kops.TagVolume(ctx, kops.APIOf(slot), ref, r.rootTags(server, slot.ID, false))
}

// awaitRunning powers on the servers that are not, and waits for them all.
func (r *Driver) awaitRunning(ctx context.Context, boots []*boot) error {
	var listed map[string]*instance.Server
	deadline := time.Now().Add(r.spec.Policy.ReadyTimeout)
	boots = pick.Where(boots, func(b *boot) bool { return b.server != nil })
	return advance(ctx, r.kops.Waiter, boots, func(ctx context.Context, _ []*boot) error {
		servers, err := r.kops.Servers.Fresh(ctx, r.ref.Cluster.Scope)
		listed = index(servers, serverID)
		return err
	}, func(ctx context.Context, b *boot) (pending string, err error) {
		server := listed[b.server.ID]
		if server == nil || stopped(server) {
			if server, err = r.server(ctx, b.server.ID); server == nil {
				return "", err
			}
		}
		switch {
		case server.State == instance.ServerStateRunning:
			return "", nil
		case server.State == instance.ServerStateLocked:
			return "", lockedError(server)
		case stopped(server) && b.asked:
			return "", fmt.Errorf("%s went back to stopped after power-on, which most often means that %s is out of stock in %s; try again later, or choose another node_type",
				describe(server), server.CommercialType, server.Zone)
		case stopped(server):
			b.asked, err = true, r.act(ctx, server, instance.ServerActionPoweron)
		case time.Now().After(deadline):
			return "", fmt.Errorf("%s is still %s after %s (rollout.ready_timeout); look at it in the console or raise that timeout, and apply again", describe(server), server.State, r.spec.Policy.ReadyTimeout)
		}
		return describe(server) + " to run", err
	})
}

func stopped(server *instance.Server) bool {
	return server.State == instance.ServerStateStopped || server.State == instance.ServerStateStoppedInPlace
}
