package concurrent_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/instance"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/lb"
)

const (
	groupType       = "kubepool_kops_instance_group"
	clusterTag      = "noprefix=kops.k8s.io/cluster=prod"
	controlPlaneTag = "noprefix=kops.k8s.io/role=ControlPlane"

	oldUserData = "#cloud-config old"
	newUserData = "#cloud-config new"
)

// planeGroup is a control-plane group of one server.
type planeGroup struct{ name, zone string }

var (
	groupA = planeGroup{"a", "fr-par-1"}
	groupB = planeGroup{"b", "fr-par-2"}
	groupC = planeGroup{"c", "fr-par-3"}

	planeGroups = []planeGroup{groupA, groupB, groupC}
)

func (g planeGroup) target() string { return "-target=" + groupType + "." + g.name }

// plane is a control plane with a group in each of three zones, behind one balancer.
type plane struct {
	*acctest.Workspace
	t        *testing.T
	balancer lb.Balancer
	// hasEtcd gives each group an etcd volume, which shows that it should have a server even while it has none.
	hasEtcd bool
	// fixtures is what the cloud held before the first apply.
	fixtures core.Items
}

func newPlane(t *testing.T) *plane {
	w := newWorkspace(t).Separate()
	balancer, err := w.LB.AddBalancer(lb.Spec{Name: "api.prod", Tags: []string{clusterTag, controlPlaneTag}, Listeners: lb.KopsListeners()})
	w.Must(err)
	return &plane{Workspace: w, t: t, balancer: balancer, fixtures: w.Inventory().Created()}
}

func withAndWithoutEtcd(t *testing.T, scenario func(*testing.T, *plane)) {
	t.Parallel()
	for name, hasEtcd := range map[string]bool{"with_etcd_volumes": true, "without_etcd_volumes": false} {
		t.Run(name, func(t *testing.T) {
			p := newPlane(t)
			p.hasEtcd = hasEtcd
			scenario(t, p)
		})
	}
}

// write returns a group's resources. place is the argument that puts them in their zone.
func (p *plane) write(g planeGroup, place, userData string) string {
	text := fmt.Sprintf(`resource %q %q {
  %s
  cluster_name     = "prod"
  name             = %[2]q
  role             = "ControlPlane"
  node_type        = "PRO2-XXS"
  image            = "ubuntu_noble"
  user_data        = %[4]q
  load_balancer_id = "%s/%s"
  rollout          = { cloud_only = true }
  %s
}
`, groupType, g.name, place, userData, p.balancer.Zone, p.balancer.ID, shortTimeouts)
	if p.hasEtcd {
		text += fmt.Sprintf(`resource "kubepool_kops_etcd_volume" %[1]q {
  %[2]s
  cluster_name        = "prod"
  instance_group      = %[1]q
  etcd_cluster        = "main"
  member              = %[1]q
  deletion_protection = false
}
`, g.name, place)
	}
	return text
}

// withAliases returns all three groups, each with a provider alias and therefore a process of its own.
func (p *plane) withAliases(userData string) string {
	var text string
	for _, g := range planeGroups {
		text += fmt.Sprintf("provider \"kubepool\" {\nalias = %q\nscaleway = { zone = %q }\nmax_requests_per_second = 100000\n}\n", g.name, g.zone)
		text += p.write(g, "provider = kubepool."+g.name, userData)
	}
	return text
}

// withoutAliases returns the groups under the default provider.
func (p *plane) withoutAliases(userData string, groups ...planeGroup) string {
	var text string
	for _, g := range groups {
		text += p.write(g, fmt.Sprintf("zone = %q", g.zone), userData)
	}
	return text
}

// inSeparateStates creates each group from a folder of its own, and then edits the user data there without applying it.
func (p *plane) inSeparateStates() map[planeGroup]*acctest.Workspace {
	states := map[planeGroup]*acctest.Workspace{}
	for _, g := range planeGroups {
		states[g] = p.Sibling()
		states[g].Config(p.withoutAliases(oldUserData, g)).Apply()
		states[g].Separate().Config(p.withoutAliases(newUserData, g))
	}
	p.Settle()
	return states
}

func (p *plane) serversOf(g planeGroup) []instance.Server {
	return p.Instance.Servers(clusterTag, "noprefix=kops.k8s.io/instance-group="+g.name)
}

func (p *plane) backends() []lb.Backend {
	balancer, _ := p.LB.Balancer(p.balancer.ID)
	return balancer.Backends
}

// serves reports whether a server runs and is in all of the balancer's backends.
func (p *plane) serves(id string) bool {
	server, _ := p.Instance.Server(id)
	return servesIn(p.backends(), server)
}

func servesIn(backends []lb.Backend, server instance.Server) bool {
	lacksServer := func(backend lb.Backend) bool { return !slices.Contains(backend.Addresses, server.PublicIP) }
	return server.State == instance.Running && !slices.ContainsFunc(backends, lacksServer)
}

// snapshot returns the servers and the backends as they were at one moment, though other runs may be changing them.
func (p *plane) snapshot() ([]instance.Server, []lb.Backend) {
	for {
		backends := p.backends()
		servers := p.Instance.Servers(controlPlaneTag)
		if slices.EqualFunc(backends, p.backends(), func(a, b lb.Backend) bool { return slices.Equal(a.Addresses, b.Addresses) }) {
			return servers, backends
		}
	}
}

// holdQuorum requires two servers that serve the API, and no fourth server.
func (p *plane) holdQuorum() (stop func()) {
	return hold(p.t, p.Workspace, func() error {
		servers, backends := p.snapshot()
		serving := slices.DeleteFunc(slices.Clone(servers), func(s instance.Server) bool { return !servesIn(backends, s) })
		if len(serving) < 2 || len(servers) > 3 {
			return fmt.Errorf("%d of %d control-plane servers run and are in the balancer, want at least 2 of at most 3", len(serving), len(servers))
		}
		return nil
	})
}

// expectServers checks that each group has one running server with this user data.
func (p *plane) expectServers(userData string, groups ...planeGroup) {
	p.t.Helper()
	for _, g := range groups {
		servers := p.serversOf(g)
		acctest.Equal(p.t, "servers of group "+g.name, len(servers), 1)
		for _, server := range servers {
			acctest.Equal(p.t, "the state of "+server.Name, server.State, instance.Running)
			acctest.Equal(p.t, "the user data of "+server.Name, server.UserData["cloud-init"], userData)
		}
	}
}

// expectExactBackends checks that the balancer holds the address of every server, and no other.
func (p *plane) expectExactBackends() {
	p.t.Helper()
	var want []string
	for _, server := range p.Instance.Servers(clusterTag) {
		want = append(want, server.PublicIP)
	}
	slices.Sort(want)
	acctest.Equal(p.t, "backends", len(p.backends()), 2)
	for _, backend := range p.backends() {
		acctest.Equal(p.t, "addresses in "+backend.Name, backend.Addresses, want)
	}
}

func (p *plane) expectRolled(groups ...planeGroup) {
	p.t.Helper()
	p.expectServers(newUserData, groups...)
	p.expectExactBackends()
	expectNoRunMarked(p.t, p.Workspace)
}

func (p *plane) expectOnlyFixtures() {
	p.t.Helper()
	acctest.Equal(p.t, "what is left in the cloud", p.Inventory().Created(), p.fixtures)
	p.expectExactBackends()
}
