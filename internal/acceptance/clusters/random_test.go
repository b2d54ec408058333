package clusters_test

import (
	"cmp"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/blueprint"
)

// onRandomClusters runs a scenario on so many seeds under `make sweep`, and otherwise on a few.
func onRandomClusters(t *testing.T, inSweep int, scenario func(*testing.T, *poolkind.Bed, blueprint.Cluster, *rand.Rand)) {
	t.Parallel()
	seeds := 3
	if os.Getenv("KUBEPOOL_SWEEP") == "all" {
		seeds = inSweep
	}
	for seed := range uint64(seeds) {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			t.Parallel()
			cluster, random := blueprint.Random(seed), rand.New(rand.NewPCG(seed, 1))
			kinds := poolkind.KindsFor(cluster)
			scenario(t, kinds[random.IntN(len(kinds))].NewBed(t, &planes), cluster, random)
		})
	}
}

// change is one that does pods no harm.
type change struct {
	name string
	// grows makes the pool autoscaled, with room for three times its Nodes.
	grows bool
	edit  func(*poolkind.Bed, blueprint.Cluster, poolkind.Config) poolkind.Config
	// stopsFor are the phrases, of which a stop must have one. Any other stop is a refusal of a sound change.
	stopsFor []string
}

func rolling(rollout string) func(*poolkind.Bed, blueprint.Cluster, poolkind.Config) poolkind.Config {
	return func(_ *poolkind.Bed, _ blueprint.Cluster, c poolkind.Config) poolkind.Config {
		return c.Customize().Rolling(rollout)
	}
}

func halving(b *poolkind.Bed, _ blueprint.Cluster, c poolkind.Config) poolkind.Config {
	return c.On(b.Kind.TwoCPUs)
}

func shrinking(_ *poolkind.Bed, cluster blueprint.Cluster, c poolkind.Config) poolkind.Config {
	return c.Sized(poolkind.Fixed(cluster.Nodes - 1))
}

const spread = "topology spread constraint"

var changes = []change{
	{name: "the same size", edit: rolling(""), stopsFor: []string{spread}},
	{name: "the same size", edit: rolling(""), stopsFor: []string{spread}},
	{name: "the same size, autoscaled", grows: true, edit: rolling("")},
	{name: "a surge and one unavailable", edit: rolling("max_surge = 2, max_unavailable = 1"), stopsFor: []string{spread}},
	{name: "no surge", edit: rolling("max_surge = 0, max_unavailable = 1"), stopsFor: []string{"no room"}},
	{name: "blue-green", edit: rolling(`strategy = "blue_green", soak_time = "0s"`), stopsFor: []string{"nodeTaintsPolicy: Honor"}},
	{name: "half the size, autoscaled", grows: true, edit: halving},
	{name: "half the size", edit: halving, stopsFor: []string{"would not fit", "no room"}},
	{name: "one Node fewer", edit: shrinking, stopsFor: []string{"no room", "nowhere to run"}},
}

var particulars = regexp.MustCompile(`(instance group|instance pool|node pool|pool) "web"|\d+ pods?`)

func TestSweepAGoodChangeKeepsThePaceAndFinishesOrEvictsNothing(t *testing.T) {
	onRandomClusters(t, 200, func(t *testing.T, b *poolkind.Bed, cluster blueprint.Cluster, random *rand.Rand) {
		change, size := changes[random.IntN(len(changes))], poolkind.Fixed(cluster.Nodes)
		t.Log(b.Kind.Name + ", " + change.name)
		if change.grows {
			size = poolkind.AutoscaledFrom(cluster.Nodes, cluster.Zones, 3*cluster.Nodes)
		}
		config, running := b.BuildSized(cluster, size)
		old, changed := b.Pool.Members(), change.edit(b, cluster, config)
		changed.Rollout = `ready_timeout = "50s", drain_timeout = "50s", ` + cmp.Or(changed.Rollout, "check_pods = true")

		result := b.Configure(changed).TryApply()

		running.ExpectPace()
		b.ExpectNothingForced()
		if !result.Failed {
			count(change.name + ": finished")
			running.WaitUntilSettled()
			if changed.Size == config.Size {
				acctest.Equal(t, "old members that have gone", len(old.Without(b.Pool.Members())), len(old))
			} else {
				acctest.Equal(t, "members", len(b.Pool.Members()), cluster.Nodes-1)
			}
			return
		}
		expectRightStop(t, b, result, old, change.name, change.stopsFor)
	})
}

func TestSweepWorkloadsThatCrashLoseOnePodAndComeBack(t *testing.T) {
	onRandomClusters(t, 200, func(t *testing.T, b *poolkind.Bed, cluster blueprint.Cluster, random *rand.Rand) {
		// The pool may grow, so that nothing but the crash stops the change.
		config, running := b.BuildSized(cluster, poolkind.AutoscaledFrom(cluster.Nodes, cluster.Zones, 3*cluster.Nodes))
		b.Kubelets.ClearBootRules()
		var crashing []string
		for _, i := range random.Perm(len(cluster.Workloads)) {
			w := cluster.Workloads[i]
			if w.Kind != blueprint.DaemonSet && w.Kind != blueprint.Job && (len(crashing) == 0 || random.IntN(3) == 0) {
				crashing = append(crashing, w.Name)
				b.BreakOnly(running.Workload(w.Name), time.Duration(random.IntN(2))*300*time.Millisecond)
			}
		}
		t.Log(b.Kind.Name, "with crashes of", crashing)

		b.Configure(config.Break().Rolling(`canary_time = "2s", ready_timeout = "14s", drain_timeout = "14s"`)).TryApply().ExpectError("did not come back")

		running.ExpectAtMostOnePodLost(crashing...)
		b.Configure(config.Rolling(`ready_timeout = "50s", drain_timeout = "50s"`)).Apply()
		running.WaitUntilSettled()
		running.ExpectAtMostOnePodLost(crashing...)
		// A single replica whose new pod crashes only after its old one has gone is down, which is the one pod that it may lose.
		running.ExpectPace(crashing...)
		b.ExpectNothingForced()
		count("crashes: restored")
	})
}

// departures are the ways in which an apply deletes the pool. Each returns the new configuration, and the options of the apply.
var departures = []struct {
	name  string
	write func(*poolkind.Bed, poolkind.Config) (configuration string, options []string)
	// stopsFor are the phrases, of which a stop must have one.
	stopsFor []string
}{
	{"swapped for another pool", func(b *poolkind.Bed, c poolkind.Config) (string, []string) {
		c.Name = "green"
		return b.Kind.Write(c), nil
	}, []string{spread}},
	{"swapped for a larger type", func(b *poolkind.Bed, c poolkind.Config) (string, []string) {
		c.Name = "green"
		return b.Kind.Write(c.On(poolkind.Large)), nil
	}, []string{spread}},
	{"removed", func(*poolkind.Bed, poolkind.Config) (string, []string) { return "", nil }, []string{"no room"}},
	{"replaced", func(b *poolkind.Bed, c poolkind.Config) (string, []string) {
		return b.Kind.Write(c), []string{"-replace=" + b.Kind.Address(poolkind.DefaultName)}
	}, []string{"no room"}},
}

func TestSweepAPoolIsDeletedAtThePaceOrIsKeptWithNothingEvicted(t *testing.T) {
	onRandomClusters(t, 40, func(t *testing.T, b *poolkind.Bed, cluster blueprint.Cluster, random *rand.Rand) {
		departure := departures[random.IntN(len(departures))]
		t.Log(b.Kind.Name + ", " + departure.name)
		config, running := b.Build(cluster)
		config = config.Rolling(`ready_timeout = "50s", drain_timeout = "50s"`)
		config.UsesKubernetes = true
		b.Configure(config).Apply()
		old := b.Pool.Members()
		configuration, options := departure.write(b, config)

		result := b.Config(configuration).TryApply(options...)

		running.ExpectPace()
		b.ExpectNothingForced()
		if !result.Failed {
			count(departure.name + ": finished")
			running.WaitUntilSettled()
			acctest.Equal(t, "old members that have gone", len(old.Without(b.Pool.Members())), len(old))
			return
		}
		expectRightStop(t, b, result, old, departure.name, departure.stopsFor)
	})
}

// expectRightStop checks that an apply has stopped before its first eviction, and for one of the reasons.
func expectRightStop(t *testing.T, b *poolkind.Bed, result *acctest.Result, old poolkind.Members, change string, stopsFor []string) {
	t.Helper()
	failure := result.Diagnostics[slices.IndexFunc(result.Diagnostics, func(d acctest.Diagnostic) bool { return d.Severity == "error" })]
	count(change + ": " + particulars.ReplaceAllString(failure.Summary, "_"))
	t.Log(failure)
	acctest.Equal(t, "evictions", len(b.Cluster.Evictions()), 0)
	acctest.Equal(t, "old members that have gone", old.Without(b.Pool.Members()), nil)
	if !slices.ContainsFunc(stopsFor, func(phrase string) bool { return result.Has("error", phrase) }) {
		t.Error("a sound change was refused")
	}
}
