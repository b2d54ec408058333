package kapsule

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubemeta"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
)

// Until 2027-02-28, Scaleway turns a pool's tags into labels and taints on its nodes. On that day it copies them into
// the pool's own labels and taints, and stops reading tags. It may also remove the tags that it has copied.
//
// So that a configuration means the same on both sides of that day, a tag and its effect (the label or taint that it
// sets) are treated as one thing: writes send both (sendWithTagEffects), and reads accept either (AsConfigured).

func hasEffect(tag string) bool {
	labels, taints := scaleway.FromTags([]string{tag})
	return len(labels)+len(taints) > 0
}

// isDirective reports a tag whose only purpose is its effect. A plain tag such as "team=a" sets a label too, but is mostly just a tag.
func isDirective(tag string) bool {
	return hasEffect(tag) && scaleway.IsDirective(tag)
}

// holdsEffectOf reports whether the settings have a label or taint under the key that the tag sets.
func (s Settings) holdsEffectOf(tag string) bool {
	labels, taints := scaleway.FromTags([]string{tag})
	for key := range labels {
		_, held := s.Labels[key]
		return held
	}
	return len(taints) > 0 && slices.ContainsFunc(s.Taints, taints[0].SameSlot)
}

// withEffectsOf adds the labels and taints that the tags set. A configured label or taint wins over a tag's.
func (s Settings) withEffectsOf(tags []string) Settings {
	labels, taints := scaleway.FromTags(tags)
	labels = ownership.UserLabels(labels)
	maps.Copy(labels, s.Labels)
	taints = pick.Where(taints, func(t kubemeta.Taint) bool { return !ownership.Reserved(t.Key) })
	s.Labels, s.Taints = labels, kubemeta.MergeTaints(taints, s.Taints)
	return s
}

// sendWithTagEffects writes settings together with the effects of their directives, and with the effects that the
// conversion gave to held, the pool or its predecessor. Until that day Kapsule may keep some of those keys for
// itself, so after a refusal the write is repeated with only the effects that are held.
func sendWithTagEffects(want, held Settings, write func(Settings) error) error {
	kept := pick.Where(want.Tags, held.holdsEffectOf)
	all := pick.Where(want.Tags, func(tag string) bool { return isDirective(tag) || held.holdsEffectOf(tag) })
	err := write(want.withEffectsOf(all))
	if len(all) > len(kept) && cloudapi.HasStatus(err, http.StatusBadRequest) {
		return write(want.withEffectsOf(kept))
	}
	return err
}

// AsConfigured returns a pool's settings as a configuration would write them. known is the configuration, or the last state.
// Known tags that the conversion has removed count as present, and a label or taint that a tag accounts for is left out.
func (s Settings) AsConfigured(known Settings) Settings {
	// The conversion takes all such tags at once. If some are left, the others were removed by someone.
	if !slices.ContainsFunc(s.Tags, hasEffect) {
		s.Tags = ownership.UserTags(slices.Concat(s.Tags, pick.Where(known.Tags, s.holdsEffectOf)))
	}
	s.Labels = orEmpty(s.Labels)
	for _, tag := range s.Tags {
		labels, taints := scaleway.FromTags([]string{tag})
		for key, value := range labels {
			if _, configured := known.Labels[key]; !configured && s.Labels[key] == value {
				delete(s.Labels, key)
			}
		}
		s.Taints = pick.Where(s.Taints, func(t kubemeta.Taint) bool {
			return !slices.Contains(taints, t) || slices.ContainsFunc(known.Taints, t.SameSlot)
		})
	}
	return s
}

// TagEffects remembers which tags have had their label or taint on a pool. A pool alone cannot tell a label that
// someone removed from one that it never had, as before the conversion. It is kept in private state, hence the JSON names.
type TagEffects struct {
	// Held are the tags whose label or taint the pool has. Lost are those whose label or taint it no longer has.
	Held []string `json:"held,omitempty"`
	Lost []string `json:"lost,omitempty"`
}

// Expecting adds the known tags to the record if the pool shows that Scaleway has converted them since our last write.
func (e TagEffects) Expecting(pool *Pool, known Settings) TagEffects {
	if pool.marksInLabels {
		e.Held = slices.Concat(e.Held, pick.Where(known.Tags, hasEffect))
	}
	return e
}

// Updated returns the record for a pool as it is now. It leaves out a tag whose key is among the
// known labels or taints, because those arguments show a removal by themselves.
func (e TagEffects) Updated(pool *Pool, known Settings) TagEffects {
	expected := slices.Compact(slices.Sorted(slices.Values(slices.Concat(e.Held, e.Lost))))
	return TagEffects{
		Held: pick.Where(known.Tags, func(tag string) bool { return pool.holdsEffectOf(tag) && !known.holdsEffectOf(tag) }),
		Lost: pick.Where(expected, func(tag string) bool { return !pool.holdsEffectOf(tag) && !known.holdsEffectOf(tag) }),
	}
}

// Unfinished lists what the next apply has to put back.
func (e TagEffects) Unfinished() []string {
	var work []string
	for _, tag := range e.Lost {
		work = append(work, fmt.Sprintf("put back the label or taint of the tag %q", tag))
	}
	return work
}

// Restore adds to the wanted settings the lost labels and taints of the tags that are still wanted.
func (e TagEffects) Restore(want Settings) Settings {
	return want.withEffectsOf(pick.Where(e.Lost, func(tag string) bool { return slices.Contains(want.Tags, tag) }))
}

// WarnOfKeptEffects explains a plan that seems to remove labels or taints which the configured tags set.
// That is the first plan of a pool that was imported after the conversion had removed its tags.
func (s Settings) WarnOfKeptEffects(poolName string, state Settings) []problem.Problem {
	var keys []string
	effects := s.withEffectsOf(s.Tags)
	for key, value := range effects.Labels {
		_, configured := s.Labels[key]
		if stored, inState := state.Labels[key]; inState && stored == value && !configured {
			keys = append(keys, key)
		}
	}
	for _, taint := range effects.Taints {
		if slices.Contains(state.Taints, taint) && !slices.Contains(s.Taints, taint) {
			keys = append(keys, taint.Key)
		}
	}
	if len(keys) == 0 {
		return nil
	}
	slices.Sort(keys)
	return []problem.Problem{problem.Warnf("tags", fmt.Sprintf("Pool %q keeps the labels and taints that its tags set", poolName),
		"The plan takes %s out of labels and taints, but only in state. They stay on the pool until their tags are removed too.",
		strings.Join(quoted(slices.Compact(keys)), ", "))}
}

// markLabels returns the labels that the conversion has made of our own marks.
func markLabels(labels map[string]string) map[string]string {
	marks := map[string]string{}
	for key, value := range labels {
		if name, converted := strings.CutPrefix(key, scaleway.LabelPrefix); converted && ownership.Reserved(name) {
			marks[name] = value
		}
	}
	return marks
}

// WarnOfTags returns a warning about tags that set labels or taints, with the arguments to write instead.
// Plain tags count only when the pool is about to be destroyed and created again, which is when their labels could be lost.
func (s Settings) WarnOfTags(poolName string, recreated bool) []problem.Problem {
	tags := pick.Where(s.Tags, func(tag string) bool { return isDirective(tag) || recreated && hasEffect(tag) && !s.holdsEffectOf(tag) })
	if len(tags) == 0 {
		return nil
	}
	advice := "The arguments labels and taints already say the same, so you can remove them."
	if arguments := s.argumentsFor(s.withEffectsOf(tags)); arguments != "" {
		advice = "To keep what they set, write this. It replaces no node, and the tags can then be removed." + arguments
	}
	return []problem.Problem{problem.Warnf("tags", fmt.Sprintf("Pool %q sets labels or taints through tags", poolName),
		"From 2027-02-28, Scaleway no longer turns tags into labels and taints. This concerns %s. %s", strings.Join(quoted(tags), ", "), advice)}
}

// argumentsFor writes in full those of the arguments labels and taints to which want adds something.
func (s Settings) argumentsFor(want Settings) string {
	var text strings.Builder
	if len(want.Labels) > len(s.Labels) {
		text.WriteString("\n\n  labels = {\n")
		for _, key := range slices.Sorted(maps.Keys(want.Labels)) {
			fmt.Fprintf(&text, "    %q = %q\n", key, want.Labels[key])
		}
		text.WriteString("  }")
	}
	if len(want.Taints) > len(s.Taints) {
		text.WriteString("\n\n  taints = [\n")
		for _, t := range want.Taints {
			fmt.Fprintf(&text, "    { key = %q, value = %q, effect = %q },\n", t.Key, t.Value, t.Effect)
		}
		text.WriteString("  ]")
	}
	return text.String()
}

func quoted(texts []string) []string {
	out := make([]string, len(texts))
	for i, text := range texts {
		out[i] = fmt.Sprintf("%q", text)
	}
	return out
}
