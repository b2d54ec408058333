package ipam_test

import (
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/instance"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/scwtest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/vpc"
)

func join(c scwtest.Client, name string) instance.Server {
	c.T.Helper()
	s, err := c.Instance.AddServer(instance.ServerSpec{Name: name, PrivateNetworkID: vpc.NetworkID})
	c.NoError(err)
	return s
}

func TestList(t *testing.T) {
	c := scwtest.New(t)
	first := join(c, "nodes-1")
	join(c, "nodes-10")
	nic := c.Get(scwtest.Instance + "/servers/" + first.ID + "/private_nics")
	for query, names := range map[string]string{
		"is_ipv6=false&resource_name=nodes-1&resource_type=unknown_type":       "[nodes-10 nodes-1]",
		"is_ipv6=false&private_network_id=" + vpc.NetworkID:                    "[nodes-10 nodes-1]",
		"is_ipv6=false&mac_address=" + nic.At("private_nics.0.mac_address"):    "[nodes-1]",
		"private_network_id=" + c.VPC.AddNetwork("fr-par"):                     "[]",
		"resource_type=lb_server":                                              "[]",
		"resource_id=" + first.ID:                                              "[]",
		"zonal=fr-par-1&resource_type=instance_server&resource_id=" + first.ID: "[nodes-1]",
	} {
		c.Get(scwtest.IPAM+"?"+query).Is("ips.*.resource.name", names)
	}
	c.Get(scwtest.IPAM+"?resource_id="+nic.At("private_nics.0.id")).Is("ips.*.is_ipv6", "[true false]").Is("ips.1.address", first.PrivateIP+"/22")
}

func TestReleasedAddressGoesToTheNextServer(t *testing.T) {
	c := scwtest.New(t)
	first, second := join(c, "first"), join(c, "second")
	c.Equal(first.PrivateIP != second.PrivateIP, "true")
	c.NoError(c.Instance.DeleteServer(first.ID))
	c.Equal(join(c, "third").PrivateIP, first.PrivateIP)
}

func TestHeldAddressesAreGuarded(t *testing.T) {
	c := scwtest.New(t)
	s := join(c, "holder")
	const book = `{"source":{"private_network_id":%q},"address":%q}`
	c.Call(400, "POST", scwtest.IPAM, book, vpc.NetworkID, s.PrivateIP)
	c.Call(400, "POST", scwtest.IPAM, book, vpc.NetworkID, "10.0.0.1")
	c.Call(412, "DELETE", scwtest.IPAM+"/"+c.Get(scwtest.IPAM).At("ips.0.id"), "")
	c.Call(412, "DELETE", scwtest.VPC+"/private-networks/"+vpc.NetworkID, "")
}

// The SDK no longer has v1alpha1, so this sends the query that kops builds.
func TestAlphaListAsKopsReadsIt(t *testing.T) {
	const query = "?is_ipv6=false&order_by=created_at_desc&page=1&resource_type=unknown_type&zonal=fr-par-1&resource_id="
	c := scwtest.New(t)
	server := join(c, "nodes-1")
	join(c, "nodes-2")
	path := "/ipam/v1alpha1/regions/fr-par/ips" + query + server.ID
	address := c.Get(scwtest.IPAM + query + server.ID).At("ips.0.address")
	answer := c.Get(path).Is("total_count", "1").Is("ips.0.address", address).Is("ips.0.zonal", "fr-par-1")
	c.Equal(strings.Contains(answer.Text, `"source"`), "false")
	c.NoError(c.SetMode("ipam_v1alpha1", "off"))
	c.Call(404, "GET", path, "")
}
