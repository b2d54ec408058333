// Package ownership defines the marks that kubepool leaves on cloud objects.
// They are a stored format: every later release must keep reading them.
package ownership

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kubepool/terraform-provider-kubepool/internal/scaling"
)

// Prefix starts every tag and label of ours.
const Prefix = "kubepool-"

const (
	ownerKey      = Prefix + "owner"
	creatingKey   = Prefix + "creating"
	startKey      = Prefix + "start"
	surgeKey      = Prefix + "surge"
	stopKey       = Prefix + "stop"
	statusKey     = Prefix + "status"
	activityKey   = Prefix + "activity"
	courseKey     = Prefix + "course"
	targetKey     = Prefix + "target"
	sharesKey     = Prefix + "shares"
	generationKey = Prefix + "generation"
	fallbackKey   = Prefix + "fallback-for"
	repairKey     = Prefix + "repair"
	keptKey       = Prefix + "kept"
	networkKey    = Prefix + "network"
	inputsKey     = Prefix + "inputs"
	// RunKey is the key of Marks.Run.
	RunKey = Prefix + "run"
)

// Marks is what we record on an object: "key=value" tags on Scaleway, labels on
// Exoscale. Every value is a valid Kubernetes label value, since both clouds
// copy them to nodes.
type Marks struct {
	// Owner is the token of the resource that the object belongs to.
	Owner string
	// Creating stays set until the create has finished; only such objects are adopted.
	Creating bool
	// Progress is nil unless a rollout is unfinished.
	Progress *scaling.Progress
	// Repair is set when a resize has left members that are not ready.
	Repair bool
	// Kept is set on a Kapsule pool whose outdated nodes the manual strategy leaves alone.
	Kept bool
	// Generation is the same on the Kapsule pools that one configuration has made in several zones.
	Generation string
	// FallbackFor is the node type that could not be had when this Kapsule pool was made.
	FallbackFor string
	// Inputs is the Digest of the machine's inputs that the API does not give back.
	Inputs string
	// Network is the private network that was asked for, where the API may not give it back.
	Network string
	// Run is the announcement of the run that is moving members, or was killed while it did.
	Run Run
}

// tokenStart is no digit, as an Exoscale label may demand. It also tells a token from those of releases 0.1 and 0.2.
const tokenStart = "k"

// IsEarlyToken reports a token that release 0.1 or 0.2 made.
func IsEarlyToken(token string) bool { return !strings.HasPrefix(token, tokenStart) }

// NewToken makes an owner token.
func NewToken() string {
	token := make([]byte, 12)
	_, _ = rand.Read(token) // documented never to fail
	return tokenStart + hex.EncodeToString(token)[1:]
}

// OwnerOrNew is the token that an import takes: the one found, or one that the next write stamps.
func (m Marks) OwnerOrNew() string {
	if m.Owner == "" {
		return NewToken()
	}
	return m.Owner
}

// AtWork reports the marks of an operation that has not ended.
func (m Marks) AtWork() bool { return m.Creating || m.Progress != nil || m.Run != "" }

// Foreign reports whether the object bears a token other than ours.
func (m Marks) Foreign(owner string) bool { return m.Owner != "" && m.Owner != owner }

// Labels gives the marks as labels.
func (m Marks) Labels() map[string]string {
	labels := map[string]string{}
	if m.Owner != "" {
		labels[ownerKey] = m.Owner
	}
	if m.Creating {
		labels[creatingKey] = "true"
	}
	if m.Progress != nil {
		writeProgress(labels, m.Progress)
	}
	if m.Repair {
		labels[repairKey] = "true"
	}
	if m.Kept {
		labels[keptKey] = "true"
	}
	texts := map[string]string{
		RunKey: string(m.Run), networkKey: m.Network, inputsKey: m.Inputs, generationKey: m.Generation, fallbackKey: m.FallbackFor,
	}
	for key, value := range texts {
		if value != "" {
			labels[key] = value
		}
	}
	return labels
}

// Tags gives the marks as sorted tags.
func (m Marks) Tags() []string {
	var tags []string
	for key, value := range m.Labels() {
		tags = append(tags, Tag(key, value))
	}
	slices.Sort(tags)
	return tags
}

// FromLabels reads the marks among an object's labels.
func FromLabels(labels map[string]string) Marks {
	return Marks{
		Owner: labels[ownerKey], Creating: labels[creatingKey] == "true", Repair: labels[repairKey] == "true", Kept: labels[keptKey] == "true",
		Inputs: labels[inputsKey], Network: labels[networkKey], Run: Run(labels[RunKey]), Progress: readProgress(labels),
		Generation: labels[generationKey], FallbackFor: labels[fallbackKey],
	}
}

// Number reads a count from a mark's value. It returns nil for anything else.
func Number(value string) *int {
	n, err := strconv.ParseUint(value, 10, 16)
	if err != nil {
		return nil
	}
	return new(int(n))
}

// FromTags reads the marks among an object's tags.
func FromTags(tags []string) Marks { return FromLabels(LabelsIn(tags)) }

// Reserved reports whether a tag, label key or taint key is ours.
func Reserved(text string) bool { return strings.HasPrefix(text, Prefix) }

// UserTags gives the tags that are not ours, sorted and without repeats.
func UserTags(tags []string) []string {
	user := slices.DeleteFunc(slices.Clone(tags), Reserved)
	slices.Sort(user)
	return slices.Compact(user)
}

// UserLabels gives the labels that are not ours.
func UserLabels(labels map[string]string) map[string]string {
	user := map[string]string{}
	for key, value := range labels {
		if !Reserved(key) {
			user[key] = value
		}
	}
	return user
}

// Digest condenses inputs into a short value for a mark. Nil and empty maps are alike.
func Digest(inputs ...map[string]string) string {
	hash := sha256.New()
	for i, input := range inputs {
		for _, key := range slices.Sorted(maps.Keys(input)) {
			_, _ = fmt.Fprintf(hash, "%d:%d:%s%d:%s", i, len(key), key, len(input[key]), input[key])
		}
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}
