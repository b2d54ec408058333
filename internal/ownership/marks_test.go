package ownership

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// expectStored checks that the marks are written as the tags, and read back from them. Releases 0.1 and 0.2 had no "work/" in a key.
func expectStored(t *testing.T, marks Marks, tags []string) {
	t.Helper()
	if diff := cmp.Diff(tags, marks.Tags()); diff != "" {
		t.Error(diff)
	}
	early := strings.Fields(strings.ReplaceAll(strings.Join(tags, " "), "work/", ""))
	for _, stored := range [][]string{tags, early} {
		if diff := cmp.Diff(marks, FromTags(stored)); diff != "" {
			t.Errorf("%v: %s", stored, diff)
		}
	}
}

// These literals are on users' cloud objects: a change here needs a migration.
func TestStoredFormat(t *testing.T) {
	marks := Marks{Owner: "0123abcd", Creating: true, Progress: &scaling.Progress{}, Inputs: "beef", Network: "n"}
	stored := []string{
		"kubepool-creating=true", "kubepool-inputs=beef", "kubepool-network=n", "kubepool-owner=0123abcd", "kubepool-work/start=0",
	}
	expectStored(t, marks, stored)
	if diff := cmp.Diff(marks, FromTags(append(stored, "team=a", "kubepool-later=x"))); diff != "" {
		t.Error(diff)
	}
	if got := Digest(nil, map[string]string{}); got != "e3b0c44298fc1c14" {
		t.Errorf("digest of nothing = %s", got)
	}
	if got := Digest(map[string]string{"a": "b"}); got != "99fa19a283991163" {
		t.Errorf("digest of a=b = %s", got)
	}
}

func TestSurgeAndRepairAreAStoredFormat(t *testing.T) {
	marks := Marks{Progress: &scaling.Progress{Start: 3, Surge: new(0)}, Repair: true}
	stored := []string{"kubepool-repair=true", "kubepool-work/start=3", "kubepool-work/surge=0"}
	expectStored(t, marks, stored)
	if got := FromTags([]string{"kubepool-surge=2"}).Progress; got != nil {
		t.Errorf("a surge with no start was read as %+v", got)
	}
}

func TestZonesAndFallbacksAreAStoredFormat(t *testing.T) {
	shares := scaling.Shares{Zones: 0xabc, Counts: [scaling.MaxZones]int{2, 0, 1}, Moves: true}
	marks := Marks{Progress: &scaling.Progress{Start: 3, Shares: shares}, Generation: "1a2b3", FallbackFor: "PRO2-M"}
	stored := []string{"kubepool-fallback-for=PRO2-M", "kubepool-generation=1a2b3", "kubepool-work/shares=abc-true-2.0.1", "kubepool-work/start=3"}
	expectStored(t, marks, stored)
}

func TestDigestSeparatesItsInputs(t *testing.T) {
	ab := map[string]string{"a": "b"}
	digests := []string{Digest(ab, nil), Digest(nil, ab), Digest(map[string]string{"ab": ""}), Digest(map[string]string{"": "ab"})}
	slices.Sort(digests)
	if len(slices.Compact(digests)) != 4 {
		t.Errorf("different inputs share a digest: %v", digests)
	}
}

func TestClaimIsExclusiveUntilReleased(t *testing.T) {
	var claims Claims
	release, err := claims.Claim("c/web", "pool web")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := claims.Claim("c/web", "pool web"); err == nil {
		t.Error("claimed twice")
	}
	release()
	if _, err := claims.Claim("c/web", "pool web"); err != nil {
		t.Error(err)
	}
}

func FuzzFromTags(f *testing.F) {
	for _, seed := range []string{"kubepool-owner=a=b", "kubepool-start=-1", "kubepool-start=99999999999", "kubepool-", "x", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, tag string) {
		marks := FromTags([]string{tag})
		if marks.Progress != nil && marks.Progress.Start < 0 {
			t.Errorf("negative start from %q", tag)
		}
		if diff := cmp.Diff(marks, FromTags(marks.Tags())); diff != "" {
			t.Error(diff)
		}
		if user := UserTags(marks.Tags()); len(user) > 0 {
			t.Errorf("marks leak into the user's tags: %v", user)
		}
	})
}
