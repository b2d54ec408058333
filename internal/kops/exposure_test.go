package kops

import "testing"

func TestAnExposedVolumeIsReportedInEitherOrder(t *testing.T) {
	group := GroupKey{Name: "cp-1"}
	for name, c := range map[string]struct {
		volume   KeptVolume
		deleting GroupKey
		now      bool
		want     string
	}{
		"protected":                     {KeptVolume{ID: "imported", Protected: true}, group, false, "error"},
		"unprotected":                   {KeptVolume{ID: "imported"}, group, true, "warning"},
		"marked":                        {KeptVolume{ID: "ours", Protected: true}, group, true, ""},
		"another group's":               {KeptVolume{ID: "imported", Protected: true}, GroupKey{Name: "nodes"}, true, ""},
		"marked before any destroy":     {KeptVolume{ID: "imported", Protected: true, Written: true}, group, false, ""},
		"marked while it is destroying": {KeptVolume{ID: "imported", Protected: true, Written: true}, group, true, "error"},
	} {
		for _, groupFirst := range []bool{true, false} {
			e := newExposures()
			e.noteUnmarked("imported")
			if groupFirst {
				e.GroupDeletesVolumes(c.deleting, c.now)
			}
			problems := e.VolumeStays(group, c.volume)
			if !groupFirst {
				problems = e.GroupDeletesVolumes(c.deleting, c.now)
			}
			got := ""
			for _, found := range problems {
				got += map[bool]string{true: "warning", false: "error"}[found.Warning]
			}
			if got != c.want {
				t.Errorf("%s, with the group first %t: got %q, want %q", name, groupFirst, got, c.want)
			}
		}
	}
}
