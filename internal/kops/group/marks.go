package group

import (
	"slices"
	"strconv"
	"strings"

	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
)

// These tags are a stored format, like those of package ownership, which lists their keys too.
const (
	userDataKey = ownership.Prefix + "user-data="
	floorKey    = ownership.Prefix + "floor="
	leavingKey  = ownership.Prefix + "leaving="
	serverKey   = kops.ServerKey
	doomedKey   = ownership.Prefix + "destroy="
	serverIDKey = kops.ServerIDKey
	volumeIDKey = ownership.Prefix + "volume-id="
	peerKey     = ownership.Prefix + "peer="
	// awaitsKey is release 0.1's peerKey, which it set only during a replacement.
	awaitsKey = ownership.Prefix + "awaits="
)

// marks is what a group records on its objects. Inputs is the digest of rollout.triggers.
type marks struct {
	ownership.Marks
	// userData is the digest of a server's user data, or of its write-only version.
	userData string
	// floor is an autoscaled group's min_size, which the delete action has no other way to know.
	floor int
	// leaving is set on a server before it is cordoned, so that a killed apply shows in the next plan.
	leaving bool
	// server and serverID say which member a root volume or an address goes with. An address is reserved before the ID is known.
	server, serverID string
	// volumeID is a root volume's own ID, and madeAs a new server's own name, until its operation ends. A copy has its original's.
	volumeID, madeAs string
	// doomedBy is the token of a group that is being destroyed together with this attached volume.
	// It is no claim of ownership, so only a destroy acts on it.
	doomedBy string
	// On a control-plane server, turn is a turn.Claim, and peers is the roster of the other groups.
	turn  string
	peers []string
}

func readMarks(tags []string) marks {
	value := func(key string) string {
		for _, tag := range tags {
			if text, ok := strings.CutPrefix(tag, key); ok {
				return text
			}
		}
		return ""
	}
	floor, _ := strconv.Atoi(value(floorKey))
	labels := ownership.LabelsIn(tags)
	var peers []string
	for _, tag := range tags {
		for _, key := range []string{peerKey, awaitsKey} {
			if name, ok := strings.CutPrefix(tag, key); ok {
				peers = append(peers, name)
			}
		}
	}
	return marks{
		Marks: ownership.FromLabels(labels), userData: value(userDataKey), floor: floor,
		leaving: value(leavingKey) != "", server: value(serverKey), doomedBy: value(doomedKey),
		serverID: value(serverIDKey), volumeID: value(volumeIDKey), madeAs: labels[ownership.SelfKey], turn: labels[ownership.TurnKey], peers: peers,
	}
}

// on gives the tags with these marks in place of any others that this release knows.
func (m marks) on(tags []string) []string {
	out := slices.Concat(slices.DeleteFunc(slices.Clone(tags), ownership.Reserved), m.Tags(), ownership.UnknownTags(tags))
	add := func(key, value string, set bool) {
		if set {
			out = append(out, key+value)
		}
	}
	add(userDataKey, m.userData, m.userData != "")
	add(floorKey, strconv.Itoa(m.floor), m.floor > 0)
	add(leavingKey, "true", m.leaving)
	add(serverKey, m.server, m.server != "")
	add(doomedKey, m.doomedBy, m.doomedBy != "")
	add(serverIDKey, m.serverID, m.serverID != "")
	add(volumeIDKey, m.volumeID, m.volumeID != "")
	add(ownership.Tag(ownership.TurnKey, ""), m.turn, m.turn != "")
	add(ownership.Tag(ownership.SelfKey, ""), m.madeAs, m.madeAs != "")
	for _, name := range slices.Compact(slices.Sorted(slices.Values(m.peers))) {
		out = append(out, peerKey+name)
	}
	return out
}

// remark gives a function that edits the marks among tags and leaves the rest alone.
func remark(edit func(*marks)) func([]string) []string {
	return func(tags []string) []string {
		m := readMarks(tags)
		edit(&m)
		return m.on(tags)
	}
}
