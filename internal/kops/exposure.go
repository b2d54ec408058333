package kops

import (
	"sync"

	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
)

// Exposures finds, within one plan, the imported etcd volumes that a group would delete. An import
// writes no token, and without one the group cannot tell that another resource owns the volume.
// Terraform plans the two in either order, so whichever comes second reports it.
type Exposures struct {
	mu       sync.Mutex
	unmarked map[string]bool
	kept     map[GroupKey][]KeptVolume
	// destroyed has the groups that delete attached volumes, and says whether this plan destroys them.
	destroyed map[GroupKey]bool
	// applied has the groups whose state has delete_attached_volumes, which is what a destroy goes by.
	applied map[GroupKey]bool
}

// GroupKey names an instance group.
type GroupKey struct {
	Cluster Cluster
	Name    string
}

// KeptVolume is an etcd volume that stays in the configuration.
type KeptVolume struct {
	ID, Name  string
	Protected bool
	// Written is set when the plan changes it in the cloud, which also marks it.
	Written bool
}

func newExposures() *Exposures {
	return &Exposures{unmarked: map[string]bool{}, kept: map[GroupKey][]KeptVolume{}, destroyed: map[GroupKey]bool{}, applied: map[GroupKey]bool{}}
}

func (e *Exposures) noteUnmarked(id string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.unmarked[id] = true
}

// VolumeStays is the volume's side.
func (e *Exposures) VolumeStays(group GroupKey, volume KeptVolume) []problem.Problem {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.unmarked[volume.ID] {
		return nil
	}
	e.kept[group] = append(e.kept[group], volume)
	return e.exposed(group, volume)
}

// GroupDeletesVolumes is the side of a group with delete_attached_volumes. now says that this plan destroys it.
func (e *Exposures) GroupDeletesVolumes(group GroupKey, now bool) []problem.Problem {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.destroyed[group] = e.destroyed[group] || now
	return e.exposed(group, e.kept[group]...)
}

// GroupRefreshed notes a group whose state has delete_attached_volumes.
func (e *Exposures) GroupRefreshed(group GroupKey) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.applied[group] = true
}

// WasRefreshed reports a group that GroupRefreshed has noted. A plan to create it is the second half of a taint or a -replace.
func (e *Exposures) WasRefreshed(group GroupKey) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.applied[group]
}

func (e *Exposures) exposed(group GroupKey, volumes ...KeptVolume) (problems []problem.Problem) {
	now, deletes := e.destroyed[group]
	for _, volume := range volumes {
		if !deletes || volume.Written && !now {
			continue
		}
		found := problem.Errorf("", "The group would delete an imported etcd volume",
			"Volume %q was imported, and has no kubepool-owner tag yet, so destroying instance group %q with delete_attached_volumes would delete it. "+
				"Add a tag to the volume's `tags`, which also marks it, or turn off delete_attached_volumes. Apply that by itself, before the group is destroyed or replaced.", volume.Name, group.Name)
		found.Warning = !volume.Protected
		problems = append(problems, found)
	}
	return problems
}
