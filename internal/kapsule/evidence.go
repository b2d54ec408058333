package kapsule

import (
	"regexp"
	"slices"
	"strings"

	"github.com/scaleway/scaleway-sdk-go/api/k8s/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

// This file decides which pools are a resource's. People can copy tags and labels, but no two pools of a cluster have one ID or
// one name. So a pool that the state does not name needs its own ID among its marks, or a name that nobody would choose by chance.

// A successor is named "<stem>-<choice><seal>". The seal is a digest of what precedes it.
const (
	choiceLength, sealLength = 4, 6
	// earlySuffixLength is that of the suffix in releases 0.1 and 0.2, which had no seal.
	earlySuffixLength = 5
)

var earlySuffix = regexp.MustCompile(`-[0-9a-f]{5}$`)

// successorName is the same on a retry, so that the API refuses a double that a lagging list hid. The predecessor's ID may be empty.
func successorName(want Machine, predecessorID string) string {
	choice := ownership.Digest(map[string]string{predecessorID: want.spelled()})[:choiceLength]
	return sealed(stem(want.Name, choiceLength+sealLength) + "-" + choice)
}

func stem(name string, suffixLength int) string {
	const maxLength = 63
	return strings.TrimRight(name[:min(len(name), maxLength-suffixLength-1)], "-_.")
}

func sealed(text string) string {
	return text + ownership.Digest(map[string]string{"seal": text})[:sealLength]
}

func hasSealedName(p *k8s.Pool) bool {
	return len(p.Name) > sealLength && sealed(p.Name[:len(p.Name)-sealLength]) == p.Name
}

// succeeds reports a pool that has the label and the name that a rollout of the named resource gives, in any release.
func succeeds(p *k8s.Pool, name string) bool {
	hasEarlyName := earlySuffix.MatchString(p.Name) && earlySuffix.ReplaceAllString(p.Name, "") == stem(name, earlySuffixLength)
	return name != "" && p.Labels[nameLabel] == name && (hasSealedName(p) || hasEarlyName)
}

// markedID is the ID of the pool on which the marks were written, if they say.
func markedID(p *k8s.Pool) string { return ownership.LabelsIn(p.Tags)[ownership.SelfKey] }

// hasEarlyWork reports the marks of work that release 0.1 or 0.2 has left unfinished.
func hasEarlyWork(p *k8s.Pool) bool {
	marks := marksOf(p)
	return (marks.AtWork() || marks.Kept) && ownership.IsEarlyToken(marks.Owner) && !ownership.HasWorkTags(p.Tags)
}

// isCopy needs no state, so it goes by the pool's label and by its neighbours.
func isCopy(p *k8s.Pool, listed []*k8s.Pool) bool {
	owner, name := marksOf(p).Owner, p.Labels[nameLabel]
	isItsOriginal := func(other *k8s.Pool) bool {
		alike := marksOf(other).Owner == owner && other.Zone == p.Zone && other.NodeType == p.NodeType
		return alike && other.Status != k8s.PoolStatusDeleting && pick.Value(other.CreatedAt).Before(pick.Value(p.CreatedAt))
	}
	switch {
	case owner == "" || name == "" || hasSealedName(p):
		return false
	case markedID(p) != "":
		return markedID(p) != p.ID
	case p.Name != name && !succeeds(p, name):
		return true
	}
	return !hasEarlyWork(p) && slices.ContainsFunc(listed, isItsOriginal)
}

// owns goes by the pools that finding has seen.
func (r Ref) owns(p *k8s.Pool) bool {
	return p.Status != k8s.PoolStatusDeleted && !marksOf(p).Foreign(r.Owner) && (r.names(p.ID) || slices.Contains(r.found, p.ID))
}

// finding returns the Ref with those of the listed pools that are the resource's, though the state does not name them.
func (r Ref) finding(listed []*k8s.Pool) Ref {
	mayLackEarlyPools := !r.hasLooked && r.mayLackEarlyPools(listed)
	for _, p := range listed {
		if !r.owns(p) && (r.hasProof(p) || (mayLackEarlyPools || hasEarlyWork(p)) && r.mayBeEarlyPool(p, listed)) {
			r = r.with(p.ID)
		}
	}
	r.hasLooked = true
	return r
}

func (r Ref) with(id string) Ref {
	if !slices.Contains(r.found, id) {
		r.found = append(slices.Clone(r.found), id)
	}
	return r
}

func (r Ref) hasProof(p *k8s.Pool) bool {
	marks := marksOf(p)
	if marks.Owner != r.Owner {
		return marks.Owner == "" && hasSealedName(p) && p.Labels[nameLabel] == r.Name // someone has removed its tags
	}
	// A resource's only pool has the resource's name, so no copy can have that while the pool is being created.
	isFirst := marks.Creating && marks.Generation == "" && (p.Name == r.Name || p.Name == r.newName)
	return hasSealedName(p) || markedID(p) == p.ID || isFirst
}

// mayLackEarlyPools reports a state that may not name all the pools that release 0.1 or 0.2 made: it comes from an import, or that release was killed.
func (r Ref) mayLackEarlyPools(listed []*k8s.Pool) bool {
	inState := pick.Where(listed, func(p *k8s.Pool) bool { return r.names(p.ID) && p.Status != k8s.PoolStatusDeleting })
	hasMovedOn := slices.ContainsFunc(listed, func(p *k8s.Pool) bool { return hasSealedName(p) && marksOf(p).Owner == r.Owner })
	isBehind := len(inState) < len(r.ids()) || slices.ContainsFunc(inState, hasEarlyWork)
	return len(r.Zones) == 0 || isBehind && !hasMovedOn
}

func (r Ref) mayBeEarlyPool(p *k8s.Pool, listed []*k8s.Pool) bool {
	owner := marksOf(p).Owner
	bearsOurMarks := owner == r.Owner && p.Labels[nameLabel] != "" || owner == "" && succeeds(p, r.Name)
	return bearsOurMarks && ownership.IsEarlyToken(r.Owner) && !isCopy(p, listed)
}
