package kapsule_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-testing/compare"
	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/knownvalue"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"
	"github.com/hashicorp/terraform-plugin-testing/statecheck"
	"github.com/hashicorp/terraform-plugin-testing/terraform"
	"github.com/hashicorp/terraform-plugin-testing/tfjsonpath"
	k8s "github.com/scaleway/scaleway-sdk-go/api/k8s/v1"
	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/provider"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

func TestLifecycle(t *testing.T) {
	w := start(t)
	lifecycle(t, w.Getenv, clusterID)
	w.ExpectEmptyCloud()
}

// account looks at the cloud through the bare SDK.
type account struct {
	api     *k8s.API
	region  scw.Region
	cluster string
	name    string
}

func newAccount(t *testing.T, getenv func(string) string, cluster, name string) account {
	options := []scw.ClientOption{scw.WithAuth(sim.AccessKey, getenv("SCW_SECRET_KEY"))} // the access key is never sent
	if url := getenv("SCW_API_URL"); url != "" {
		options = append(options, scw.WithAPIURL(url))
	}
	client, err := scw.NewClient(options...)
	if err != nil {
		t.Fatal("SCW_SECRET_KEY or SCW_API_URL is malformed")
	}
	region, id, ok := strings.Cut(cluster, "/")
	if !ok {
		t.Fatalf("write the cluster as region/uuid, not %q", cluster)
	}
	return account{api: k8s.NewAPI(client), region: scw.Region(region), cluster: id, name: name}
}

func (a account) pools() ([]*k8s.Pool, error) {
	got, err := a.api.ListPools(&k8s.ListPoolsRequest{Region: a.region, ClusterID: a.cluster}, scw.WithAllPages())
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(got.Pools, func(p *k8s.Pool) bool { return !strings.HasPrefix(p.Name, a.name) }), nil
}

func (a account) holds(want string) resource.TestCheckFunc {
	return func(*terraform.State) error {
		pools, err := a.pools()
		var got []string
		for _, p := range pools {
			got = append(got, fmt.Sprintf("%s: %d in %d to %d, tier=%s", p.NodeType, p.Size, p.MinSize, p.MaxSize, p.Labels["tier"]))
		}
		if err == nil && strings.Join(got, "; ") != want {
			err = fmt.Errorf("the cloud holds %q, want %q", got, want)
		}
		return err
	}
}

// sweepUp deletes what a failed run left under this run's random name.
func (a account) sweepUp() error {
	pools, err := a.pools()
	for _, p := range pools {
		_, deleteErr := a.api.DeletePool(&k8s.DeletePoolRequest{Region: a.region, PoolID: p.ID}, scw.WithContext(context.Background()))
		err = errors.Join(err, deleteErr)
	}
	return err
}

func lifecycle(t *testing.T, getenv func(string) string, cluster string) {
	name := "kp-test-" + ownership.NewToken()[:8]
	cloud := newAccount(t, getenv, cluster, name)
	t.Cleanup(func() {
		if err := cloud.sweepUp(); err != nil {
			t.Errorf("pools named %s* may be left: %v", name, err)
		}
	})
	config := func(arguments ...string) string {
		return pool("web", append(arguments, fmt.Sprintf("cluster_id = %q\nname = %q", cluster, name))...)
	}
	inPlace := resource.ConfigPlanChecks{PreApply: []plancheck.PlanCheck{plancheck.ExpectResourceAction(web, plancheck.ResourceActionUpdate)}}
	state := func(size, revision int64) []statecheck.StateCheck {
		return []statecheck.StateCheck{
			statecheck.ExpectKnownValue(web, tfjsonpath.New("current_size"), knownvalue.Int64Exact(size)),
			statecheck.ExpectKnownValue(web, tfjsonpath.New("revision"), knownvalue.Int64Exact(revision)),
		}
	}
	owner := statecheck.CompareValue(compare.ValuesSame())

	resource.UnitTest(t, resource.TestCase{
		ProtoV6ProviderFactories: map[string]func() (tfprotov6.ProviderServer, error){
			"kubepool": func() (tfprotov6.ProviderServer, error) { return provider.NewServer("test", getenv)(), nil },
		},
		CheckDestroy: cloud.holds(""),
		Steps: []resource.TestStep{
			{
				Config: config(bounds(1, 2), `labels = { tier = "a" }`), Check: cloud.holds("dev1_m: 1 in 1 to 2, tier=a"),
				ConfigStateChecks: append(state(1, 1), owner.AddStateValue(web, tfjsonpath.New("owner_id"))),
			},
			{
				ResourceName: web, ImportState: true, ImportStateVerify: true, ImportStateVerifyIgnore: []string{"status", "updated_at", "change"},
			},
			{
				Config: config(bounds(2, 3), `labels = { tier = "b" }`), Check: cloud.holds("dev1_m: 2 in 2 to 3, tier=b"),
				ConfigPlanChecks: inPlace, ConfigStateChecks: state(2, 1),
			},
			{
				Config: config(bounds(1, 1)), Check: cloud.holds("dev1_m: 1 in 1 to 1, tier="),
				ConfigPlanChecks: inPlace, ConfigStateChecks: state(1, 1),
			},
			{
				Config: config(bounds(1, 1), `node_type = "DEV1-L"`), Check: cloud.holds("dev1_l: 1 in 1 to 1, tier="),
				ConfigPlanChecks: inPlace, ConfigStateChecks: append(state(1, 2), owner.AddStateValue(web, tfjsonpath.New("owner_id"))),
			},
		},
	})
}

// The provider must be right whichever way the real API turns out to behave.
// Modes that cannot bear on a Kapsule pool are covered with the resources that they bear on.
func TestEveryModeOfTheSimulator(t *testing.T) {
	t.Parallel()
	bearing := strings.Fields("bounds fixed_bounds fixed_size_outside_bounds delete_node_at_min delete_node_size_drop shrink_drains shrink_victim refusal_status list_lag small_pages rate_limit")
	cases := map[string]core.Modes{"worst together": {
		DeleteNodeAtMin: core.Refuse, DeleteNodeSizeDrop: core.Delayed, ListLag: core.On, SmallPages: core.On, RateLimit: core.On,
	}, "a fixed pool keeps its bounds, and holds to its floor": {FixedBounds: core.FixedBoundsKeep, DeleteNodeAtMin: core.Refuse}}
	for _, mode := range core.AllModes() {
		for _, value := range mode.Values[1:] {
			if modes := (core.Modes{}); slices.Contains(bearing, mode.Name) && modes.Set(mode.Name, value) == nil {
				cases[mode.Name+"="+value] = modes
			}
		}
	}
	for name, modes := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := workspace{Workspace: acctest.New(t, modes), t: t}
			w.web(bounds(2, 9), "size = 5").Apply()
			w.web("size = 3").Apply()
			stop := w.holdLimits(3, 5)
			w.web(bounds(4, 9), large).Apply()
			stop()
			got := w.expectSettled(4)
			equal(t, "pool: node type", got.NodeType, "gp1_xs")
			equal(t, "pool: autoscaling", got.Autoscaling, true)
			equal(t, "pool: min size", got.MinSize, 4)
			equal(t, "pool: max size", got.MaxSize, 9)
			w.expectDrained(5)
			w.ExpectEmptyPlan()
			w.destroyAll()
		})
	}
}
