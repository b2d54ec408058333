package nodeidentity

import (
	"cmp"
	"context"

	"github.com/hashicorp/terraform-plugin-framework/types"
	instance "github.com/scaleway/scaleway-sdk-go/api/instance/v1"
	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/providerid"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

func (d *identitySource) identifyOnScaleway(ctx context.Context, id providerid.ID, m *model) error {
	server, err := d.scalewayServer(ctx, id, m.Zone.ValueString())
	if err != nil {
		return err
	}
	m.Zone = values.KeepComputed(m.Zone, string(server.Zone), values.Exact)
	m.ServerID = types.StringValue(kops.Ref{Zone: server.Zone, ID: server.ID}.String())
	m.Name, m.NodeType = values.String(server.Name), values.String(server.CommercialType)
	m.State, m.PublicIP = values.String(string(server.State)), values.String(kops.PublicAddress(server))

	if node, ok := kops.ParseKapsuleTags(server.Tags); ok {
		regional := func(uuid string) types.String {
			if uuid == "" {
				return types.StringNull()
			}
			return types.StringValue(string(scaleway.RegionOf(server.Zone)) + "/" + uuid)
		}
		m.ClusterID, m.PoolID, m.NodeID, m.PoolName = regional(node.ClusterID), regional(node.PoolID), regional(node.NodeID), values.String(node.PoolName)
	} else if tagged := kops.ParseTags(server.Tags); tagged.Cluster != "" {
		m.ClusterName, m.InstanceGroup = values.String(tagged.Cluster), values.String(tagged.Group)
		role := kops.RoleOf(server)
		m.Role, m.Labels = values.String(string(role)), role.Labels()
	}
	return m.checkState()
}

func (d *identitySource) scalewayServer(ctx context.Context, id providerid.ID, configuredZone string) (server *instance.Server, err error) {
	zone := cmp.Or(configuredZone, id.Zone)
	switch {
	case id.Product == providerid.Baremetal:
		return nil, problem.Errorf("provider_id", "Not an Instance", "%s is an Elastic Metal server, and only Instances can be identified.", id)
	case zone != "" && scaleway.CheckZone(zone) != nil:
		return nil, problem.Errorf("zone", "Invalid zone", "%v.", scaleway.CheckZone(zone))
	case id.Zone != "" && id.Zone != zone:
		return nil, problem.Errorf("zone", "The zone is not the server's", "The provider ID names %s. Remove zone, or set it to that.", id.Zone)
	}
	account, err := d.Scaleway()
	if err != nil {
		return nil, err
	}
	if zone == "" {
		server, err = account.Kops.FindServer(ctx, id.UUID, account.Zone)
	} else {
		server, err = account.Kops.Server(ctx, kops.Ref{Zone: scw.Zone(zone), ID: id.UUID}.InAnyProject())
	}
	if server == nil && err == nil {
		return nil, problem.Errorf("provider_id", "No such server", "There is no server %s in %s. The Node may have outlived it.", id.UUID, cmp.Or(zone, "any zone"))
	}
	return server, err
}
