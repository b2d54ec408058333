package exoscale

import (
	"cmp"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubemeta"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
)

// Members come and go between any two calls, and an apply may die after any of them.
func TestTheRecordNeverMistakesAMember(t *testing.T) {
	type member struct {
		digest string
		// certain is set when it was launched with no change under way.
		certain bool
	}
	rapid.Check(t, func(t *rapid.T) {
		machine, labels, members, now := "a", map[string]string{}, map[int64]member{}, int64(1_800_000_000)
		launch := func(certain bool) {
			now++
			members[now] = member{machine, certain && !recordFrom(labels).changing}
		}
		t.Repeat(map[string]func(*rapid.T){
			"launch": func(*rapid.T) { launch(true) },
			"remove": func(t *rapid.T) {
				if len(members) > 0 {
					delete(members, rapid.SampledFrom(slices.Sorted(maps.Keys(members))).Draw(t, "victim"))
				}
			},
			"write": func(t *rapid.T) {
				to := rapid.SampledFrom([]string{machine, "a", "b", "c"}).Draw(t, "machine")
				next := recordFrom(labels).next(slices.Collect(maps.Keys(members)), machine, to)
				if rapid.Bool().Draw(t, "a launch between the read and the write") {
					launch(to == machine)
				}
				machine, labels = to, next.labels()
				if len(next.generations) > len(members) {
					t.Fatalf("%v for %d members", labels, len(members))
				}
			},
			"": func(t *rapid.T) {
				for at, m := range members {
					if got := cmp.Or(recordFrom(labels).digestAt(at), machine); got != m.digest && (m.certain || got != unknownDigest) {
						t.Fatalf("member %d is %s, and %v says %s", at, m.digest, labels, got)
					}
				}
				for key, value := range labels {
					if err := cmp.Or(kubemeta.CheckKey(key), kubemeta.CheckValue(value)); err != nil {
						t.Fatal(err)
					}
				}
			},
		})
	})
}

func TestTheRecordDoesNotGrowWithThePool(t *testing.T) {
	created := make([]int64, 1000)
	for i := range created {
		created[i] = int64(i)
	}
	changed := record{}.next(created, "a", "b")
	settled := changed.next(created, "b", "b")
	if want := map[string]string{"kubepool-until-999": "a"}; !maps.Equal(settled.labels(), want) {
		t.Errorf("got %v, want %v", settled.labels(), want)
	}
	if back := settled.next(created, "b", "a").next(created, "a", "a").labels(); len(back) > 0 {
		t.Errorf("going back leaves %v", back)
	}
}

func TestTheRecordIsAStoredFormat(t *testing.T) {
	stored := map[string]string{"kubepool-until-7": "a", "kubepool-changing": "true", "kubepool-draining": "true"}
	r := recordFrom(stored)
	if r.digestAt(7) != "a" || !r.changing || !r.draining || !maps.Equal(r.labels(), stored) {
		t.Errorf("read as %+v, and written as %v", r, r.labels())
	}
}

// A change here would make a new release replace members in the middle of an older one's rollout.
func TestTheDigestIsAStoredFormat(t *testing.T) {
	machine := Machine{DiskGiB: 50, SSHKey: "admin", ImageGC: ImageGC{MinAge: "60m"}, UserData: UserDataDigest("#cloud-config"), Triggers: ownership.Digest()}
	if got, want := machine.digest(), "97c781f486dd5def"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// Release 0.1 did not read the limit on pods, so it recorded pools that have one without it.
func TestALimitOnPodsDoesNotChangeWhatRelease01Recorded(t *testing.T) {
	machine := Machine{DiskGiB: 50, SSHKey: "admin", ImageGC: ImageGC{MinAge: "60m"}, MaxPods: 200}
	machine.UserData, machine.Triggers = UserDataDigest("#cloud-config"), ownership.Digest()
	stored := map[string]string{"kubepool-until-1": "97c781f486dd5def", "kubepool-until-2": "0000000000000000"}
	r := recordFrom(stored)
	if (Build{Digest: r.digestAt(1)}).differs(machine, machine) {
		t.Error("a member of the pool's own machine counts as outdated")
	}
	if got := r.afterChange([]int64{1, 2}, machine, machine).labels(); !maps.Equal(got, stored) {
		t.Errorf("the labels become %v", got)
	}
}

func TestTheRecordFollowsTheLimitOnPods(t *testing.T) {
	unset, explicitDefault, raised := Machine{}, Machine{MaxPods: DefaultMaxPods}, Machine{MaxPods: 200}
	if (Build{}).differs(unset, explicitDefault) {
		t.Error("writing out the default outdates the members")
	}
	r := record{}.afterChange([]int64{1}, unset, raised).afterChange([]int64{1}, raised, raised)
	if want := map[string]string{"kubepool-until-1": unset.digest() + "-pods110"}; !maps.Equal(r.labels(), want) {
		t.Errorf("got %v, want %v", r.labels(), want)
	}
	old := Build{Digest: r.digestAt(1)}
	if !old.differs(raised, raised) || old.differs(raised, explicitDefault) {
		t.Error("the old member must be outdated at the new limit, and up to date at its own")
	}
	back := r.afterChange([]int64{1}, raised, explicitDefault).afterChange([]int64{1}, explicitDefault, explicitDefault)
	if len(back.labels()) > 0 {
		t.Errorf("going back leaves %v", back.labels())
	}
}
