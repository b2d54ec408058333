package live

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	block "github.com/scaleway/scaleway-sdk-go/api/block/v1"
	iam "github.com/scaleway/scaleway-sdk-go/api/iam/v1alpha1"
	instance "github.com/scaleway/scaleway-sdk-go/api/instance/v1"
	lb "github.com/scaleway/scaleway-sdk-go/api/lb/v1"
	"github.com/scaleway/scaleway-sdk-go/scw"
)

// ClusterTag, followed by a kops cluster's name, marks the objects of that cluster.
const ClusterTag = "noprefix=kops.k8s.io/cluster="

// kopsProject lists one project, in the client's default zone.
type kopsProject struct {
	instance *instance.API
	block    *block.API
	lb       *lb.ZonedAPI
	iam      *iam.API
	id       string
	// rootVolumes maps the root volume of each server seen so far to the server's run. A root
	// volume outlives its server, and has no tag if the provider was killed just after creating it.
	rootVolumes map[string]string
}

func openKops(a *Account) (Lister, error) {
	client, err := a.ScalewayClient()
	if err != nil {
		return nil, err
	}
	p := kopsProject{
		instance: instance.NewAPI(client), block: block.NewAPI(client), lb: lb.NewZonedAPI(client), iam: iam.NewAPI(client),
		id: a.Get(KopsProject), rootVolumes: map[string]string{},
	}
	return combine(p.servers, p.volumes, p.serverAddresses, p.balancers, p.balancerAddresses, p.keys), nil
}

func runOfTags(tags []string) string { return RunOf(after(ClusterTag, tags...)) }

func (p kopsProject) servers(ctx context.Context) ([]Object, error) {
	listed, err := p.instance.ListServers(&instance.ListServersRequest{Project: &p.id}, scw.WithAllPages(), scw.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	var objects []Object
	for _, server := range listed.Servers {
		run := runOfTags(server.Tags)
		root := server.Volumes["0"]
		if root != nil {
			p.rootVolumes[root.ID] = run
		}
		objects = append(objects, Object{
			Kind: Server, ID: server.ID, Name: server.Name, Run: run, Settings: "tier=" + after("tier=", server.Tags...),
			remove: func(ctx context.Context) error { return p.removeServer(ctx, server) },
		})
	}
	return objects, nil
}

// removeServer avoids the terminate action, which could also delete a volume that someone else has attached.
func (p kopsProject) removeServer(ctx context.Context, server *instance.Server) error {
	switch server.State {
	case instance.ServerStateStopped:
		return p.instance.DeleteServer(&instance.DeleteServerRequest{ServerID: server.ID}, scw.WithContext(ctx))
	case instance.ServerStateStarting, instance.ServerStateStopping:
		return nil
	default:
		request := &instance.ServerActionRequest{ServerID: server.ID, Action: instance.ServerActionPoweroff}
		_, err := p.instance.ServerAction(request, scw.WithContext(ctx))
		return err
	}
}

func (p kopsProject) volumes(ctx context.Context) ([]Object, error) {
	listed, err := p.block.ListVolumes(&block.ListVolumesRequest{ProjectID: &p.id}, scw.WithAllPages(), scw.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	var objects []Object
	for _, volume := range listed.Volumes {
		objects = append(objects, Object{
			Kind: Volume, ID: volume.ID, Name: volume.Name, Run: cmp.Or(runOfTags(volume.Tags), p.rootVolumes[volume.ID]),
			Settings: fmt.Sprintf("tier=%s size=%d", after("tier=", volume.Tags...), volume.Size/scw.GB),
			remove: func(ctx context.Context) error {
				return p.block.DeleteVolume(&block.DeleteVolumeRequest{VolumeID: volume.ID}, scw.WithContext(ctx))
			},
		})
	}
	return objects, nil
}

func (p kopsProject) serverAddresses(ctx context.Context) ([]Object, error) {
	listed, err := p.instance.ListIPs(&instance.ListIPsRequest{Project: &p.id}, scw.WithAllPages(), scw.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	var objects []Object
	for _, ip := range listed.IPs {
		objects = append(objects, Object{
			Kind: Address, ID: ip.ID, Name: ip.Address.String(), Run: runOfTags(ip.Tags),
			remove: func(ctx context.Context) error {
				return p.instance.DeleteIP(&instance.DeleteIPRequest{IP: ip.ID}, scw.WithContext(ctx))
			},
		})
	}
	return objects, nil
}

func (p kopsProject) balancers(ctx context.Context) ([]Object, error) {
	listed, err := p.lb.ListLBs(&lb.ZonedAPIListLBsRequest{ProjectID: &p.id}, scw.WithAllPages(), scw.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	var objects []Object
	for _, balancer := range listed.LBs {
		objects = append(objects, Object{
			Kind: Balancer, ID: balancer.ID, Name: balancer.Name, Run: runOfTags(balancer.Tags),
			Settings: fmt.Sprintf("tier=%s frontends=%d", after("tier=", balancer.Tags...), balancer.FrontendCount),
			remove: func(ctx context.Context) error {
				// The address is released separately, and only if it has the run's tag too.
				return p.lb.DeleteLB(&lb.ZonedAPIDeleteLBRequest{LBID: balancer.ID, ReleaseIP: false}, scw.WithContext(ctx))
			},
		})
	}
	return objects, nil
}

func (p kopsProject) balancerAddresses(ctx context.Context) ([]Object, error) {
	listed, err := p.lb.ListIPs(&lb.ZonedAPIListIPsRequest{ProjectID: &p.id}, scw.WithAllPages(), scw.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	var objects []Object
	for _, ip := range listed.IPs {
		objects = append(objects, Object{
			Kind: Address, ID: ip.ID, Name: ip.IPAddress, Run: runOfTags(ip.Tags),
			remove: func(ctx context.Context) error {
				return p.lb.ReleaseIP(&lb.ZonedAPIReleaseIPRequest{IPID: ip.ID}, scw.WithContext(ctx))
			},
		})
	}
	return objects, nil
}

func (p kopsProject) keys(ctx context.Context) ([]Object, error) {
	listed, err := p.iam.ListSSHKeys(&iam.ListSSHKeysRequest{ProjectID: &p.id}, scw.WithAllPages(), scw.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	var objects []Object
	for _, key := range listed.SSHKeys {
		objects = append(objects, Object{
			Kind: SSHKey, ID: key.ID, Name: key.Name, Run: RunOf(after("kubernetes.", key.Name)),
			Settings: strings.TrimSpace(key.PublicKey),
			remove: func(ctx context.Context) error {
				return p.iam.DeleteSSHKey(&iam.DeleteSSHKeyRequest{SSHKeyID: key.ID}, scw.WithContext(ctx))
			},
		})
	}
	return objects, nil
}
