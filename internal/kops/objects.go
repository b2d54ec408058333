package kops

import (
	"context"
	"fmt"
	"slices"

	block "github.com/scaleway/scaleway-sdk-go/api/block/v1"
	iam "github.com/scaleway/scaleway-sdk-go/api/iam/v1alpha1"
	instance "github.com/scaleway/scaleway-sdk-go/api/instance/v1"
	lb "github.com/scaleway/scaleway-sdk-go/api/lb/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
)

// This file pairs the direct read of each kind of object with its list. cloudapi.Object decides from the two whether it is gone.

// ServerObject gives the two ways to ask whether a server exists.
func (s *Service) ServerObject(at Lookup) cloudapi.Object[instance.Server] {
	name := "server " + at.String()
	return cloudapi.Object[instance.Server]{
		Name: name, JustMade: s.Made.Recently(at.ID),
		Read: func(ctx context.Context) (*instance.Server, error) {
			got, err := scaleway.Get(ctx, "read "+name, s.Instance.GetServer, &instance.GetServerRequest{Zone: at.Zone, ServerID: at.ID},
				func(r *instance.GetServerResponse) bool { return r.Server != nil && r.Server.ID == at.ID })
			return pick.Value(got).Server, err
		},
		Listed: s.patiently(at.ID, listedIn(s.Servers, at, func(server *instance.Server) string { return server.ID })),
	}
}

// AddressObject gives the two ways to ask whether a server's flexible address exists.
func (s *Service) AddressObject(at Lookup) cloudapi.Object[instance.IP] {
	name := "address " + at.String()
	return cloudapi.Object[instance.IP]{
		Name: name, JustMade: s.Made.Recently(at.ID),
		Read: func(ctx context.Context) (*instance.IP, error) {
			got, err := scaleway.Get(ctx, "read "+name, s.Instance.GetIP, &instance.GetIPRequest{Zone: at.Zone, IP: at.ID},
				func(r *instance.GetIPResponse) bool { return r.IP != nil && r.IP.ID == at.ID })
			return pick.Value(got).IP, err
		},
		Listed: s.patiently(at.ID, listedIn(s.Addresses, at, func(ip *instance.IP) string { return ip.ID })),
	}
}

func (s *Service) volumeObject(api VolumeAPI, at Lookup) cloudapi.Object[Volume] {
	switch api {
	case BlockAPI:
		return s.blockVolumeObject(at)
	case InstanceAPI:
		return s.instanceVolumeObject(at)
	default:
		return eitherVolume(s.blockVolumeObject(at), s.instanceVolumeObject(at))
	}
}

func (s *Service) blockVolumeObject(at Lookup) cloudapi.Object[Volume] {
	name := "volume " + at.String()
	return cloudapi.Object[Volume]{
		Name: name, JustMade: s.Made.Recently(at.ID),
		Read: func(ctx context.Context) (*Volume, error) {
			got, err := scaleway.Get(ctx, "read "+name, s.block.GetVolume, &block.GetVolumeRequest{Zone: at.Zone, VolumeID: at.ID},
				func(v *block.Volume) bool { return v.ID == at.ID })
			if err != nil || got.Status == block.VolumeStatusDeleted {
				return nil, err
			}
			return blockVolume(got), nil
		},
		Listed: s.patiently(at.ID, listedIn(s.BlockVolumes, at, func(v *Volume) string { return v.ID })),
	}
}

func (s *Service) instanceVolumeObject(at Lookup) cloudapi.Object[Volume] {
	name := "volume " + at.String()
	return cloudapi.Object[Volume]{
		Name: name, JustMade: s.Made.Recently(at.ID),
		Read: func(ctx context.Context) (*Volume, error) {
			got, err := scaleway.Get(ctx, "read "+name, s.Instance.GetVolume, &instance.GetVolumeRequest{Zone: at.Zone, VolumeID: at.ID},
				func(r *instance.GetVolumeResponse) bool { return r.Volume != nil && r.Volume.ID == at.ID })
			if err != nil {
				return nil, err
			}
			return instanceVolume(got.Volume), nil
		},
		Listed: s.patiently(at.ID, listedIn(s.InstanceVolumes, at, func(v *Volume) string { return v.ID })),
	}
}

// eitherVolume is a volume whose API is not known. It is gone only when neither API has it.
func eitherVolume(first, second cloudapi.Object[Volume]) cloudapi.Object[Volume] {
	return cloudapi.Object[Volume]{
		Name: first.Name, JustMade: first.JustMade,
		Read: func(ctx context.Context) (*Volume, error) {
			volume, err := first.Read(ctx)
			if cloudapi.IsMissing(err) {
				return second.Read(ctx)
			}
			return volume, err
		},
		Listed: func(ctx context.Context) (bool, error) {
			listed, err := first.Listed(ctx)
			if listed || err != nil {
				return listed, err
			}
			return second.Listed(ctx)
		},
	}
}

func (s *Service) balancerObject(at Lookup) cloudapi.Object[lb.LB] {
	name := "load balancer " + at.String()
	return cloudapi.Object[lb.LB]{
		Name: name,
		Read: func(ctx context.Context) (*lb.LB, error) {
			return scaleway.Get(ctx, "read "+name, s.lb.GetLB, &lb.ZonedAPIGetLBRequest{Zone: at.Zone, LBID: at.ID},
				func(balancer *lb.LB) bool { return balancer.ID == at.ID })
		},
		Listed: s.patiently(at.ID, listedIn(s.Balancers, at, func(balancer *lb.LB) string { return balancer.ID })),
	}
}

func (s *Service) balancerAddressObject(at Lookup) cloudapi.Object[lb.IP] {
	name := "load balancer address " + at.String()
	return cloudapi.Object[lb.IP]{
		Name: name,
		Read: func(ctx context.Context) (*lb.IP, error) {
			return scaleway.Get(ctx, "read "+name, s.lb.GetIP, &lb.ZonedAPIGetIPRequest{Zone: at.Zone, IPID: at.ID},
				func(ip *lb.IP) bool { return ip.ID == at.ID })
		},
		Listed: s.patiently(at.ID, listedIn(s.balancerIPs, at, func(ip *lb.IP) string { return ip.ID })),
	}
}

func (s *Service) backendObject(balancer Ref, backend *lb.Backend) cloudapi.Object[lb.Backend] {
	name := fmt.Sprintf("backend %q", backend.Name)
	isIt := func(other *lb.Backend) bool { return other.ID == backend.ID }
	return cloudapi.Object[lb.Backend]{
		Name: name,
		Read: func(ctx context.Context) (*lb.Backend, error) {
			request := &lb.ZonedAPIGetBackendRequest{Zone: balancer.Zone, BackendID: backend.ID}
			return scaleway.Get(ctx, "read "+name, s.lb.GetBackend, request, isIt)
		},
		Listed: s.patiently(backend.ID, func(ctx context.Context) (bool, error) {
			backends, err := s.Backends.Fresh(ctx, balancer)
			return slices.ContainsFunc(backends, isIt), err
		}),
	}
}

func (s *Service) frontendObject(balancer Ref, frontend *lb.Frontend) cloudapi.Object[lb.Frontend] {
	name := fmt.Sprintf("frontend %q", frontend.Name)
	isIt := func(other *lb.Frontend) bool { return other.ID == frontend.ID }
	return cloudapi.Object[lb.Frontend]{
		Name: name,
		Read: func(ctx context.Context) (*lb.Frontend, error) {
			request := &lb.ZonedAPIGetFrontendRequest{Zone: balancer.Zone, FrontendID: frontend.ID}
			return scaleway.Get(ctx, "read "+name, s.lb.GetFrontend, request, isIt)
		},
		Listed: s.patiently(frontend.ID, func(ctx context.Context) (bool, error) {
			frontends, err := s.frontends.Fresh(ctx, balancer)
			return slices.ContainsFunc(frontends, isIt), err
		}),
	}
}

// attachmentObject is a balancer's place in a private network. The API cannot read one
// by itself, so the answer to a call about it stands in for the direct read.
func (s *Service) attachmentObject(balancer Ref, networkID string, answer error) cloudapi.Object[lb.PrivateNetwork] {
	return cloudapi.Object[lb.PrivateNetwork]{
		Name: fmt.Sprintf("the attachment of load balancer %s to private network %s", balancer, networkID),
		Read: func(context.Context) (*lb.PrivateNetwork, error) { return nil, answer },
		Listed: func(ctx context.Context) (bool, error) {
			attachments, err := s.attachments.Fresh(ctx, balancer)
			return slices.ContainsFunc(attachments, func(n *lb.PrivateNetwork) bool { return n.PrivateNetworkID == networkID }), err
		},
	}
}

// keyObject takes an empty project for a key whose project is not known.
func (s *Service) keyObject(project, id string) cloudapi.Object[iam.SSHKey] {
	name := "SSH key " + id
	isIt := func(key *iam.SSHKey) bool { return key.ID == id }
	return cloudapi.Object[iam.SSHKey]{
		Name: name,
		Read: func(ctx context.Context) (*iam.SSHKey, error) {
			return scaleway.Get(ctx, "read "+name, s.iam.GetSSHKey, &iam.GetSSHKeyRequest{SSHKeyID: id}, isIt)
		},
		Listed: s.patiently(id, func(ctx context.Context) (bool, error) {
			keys, err := s.keys.Fresh(ctx, project)
			return slices.ContainsFunc(keys, isIt), err
		}),
	}
}
