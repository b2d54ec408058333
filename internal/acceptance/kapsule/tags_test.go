package kapsule_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

const directiveTags = `tags = ["noprefix=tier=web", "taint=k=v:NoSchedule", "team=a"]`

var taintFromTag = []kapsule.Taint{{Key: "k8s.scaleway.com/k", Value: "v", Effect: "NoSchedule"}}

func (w workspace) expectEffectsOfTheTags() {
	w.t.Helper()
	got := w.only()
	equal(w.t, "label of the noprefix tag", got.Labels["tier"], "web")
	equal(w.t, "label of the plain tag", got.Labels["k8s.scaleway.com/team"], "a")
	equal(w.t, "taints", got.Taints, taintFromTag)
}

func TestConvertedTagsAreNoDriftAndSurviveARollout(t *testing.T) {
	for _, tags := range []string{"keep", "drop"} {
		for _, marks := range []string{"on", "off"} {
			t.Run("tags "+tags+", marks "+marks, func(t *testing.T) {
				w := startWithConversion(t, tags, marks)
				w.web(directiveTags).Apply()
				// Release 0.1 left it to the tags to set these.
				w.Must(w.Kapsule.EditPool("web", func(p *kapsule.Pool) {
					delete(p.Labels, "tier")
					p.Taints = nil
				}))
				w.Kapsule.ConvertTags()
				w.ExpectEmptyPlan()

				// The first rollout stops half way, so that the second has to find the successor by its marks.
				w.web(directiveTags, "size = 2").Apply()
				w.expectEffectsOfTheTags()
				w.Kapsule.SetBootRule(kapsule.BootRule{NodeType: "GP1-XS", Skip: 1, Error: "no boot"})
				w.web(directiveTags, "size = 2", large).TryApply().ExpectError("no boot")
				w.Kapsule.ConvertTags()
				w.Kapsule.SetBootRule(kapsule.BootRule{NodeType: "GP1-XS"})
				w.Apply()
				equal(t, "type", w.expectSettled(2).NodeType, "gp1_xs")
				w.expectEffectsOfTheTags()
				w.ExpectEmptyPlan()
				w.destroyAll()
			})
		}
	}
}

func TestThePlanPrintsTheLabelsAndTaintsToWriteInPlaceOfTags(t *testing.T) {
	w := start(t)
	result := w.web(directiveTags, `labels = { own = "x" }`).Apply().ExpectWarning(`Pool "web" sets labels or taints through tags`, "2027-02-28")
	_, printed, _ := strings.Cut(result.Diagnostics[0].Detail, "\n\n")
	nodes := w.Kapsule.Nodes("web")

	w.web(`tags = ["team=a"]`, printed).Apply().ExpectNoWarnings()
	got := w.expectSettled(1)
	equal(t, "labels", got.Labels, map[string]string{"kubepool-name": "web", "own": "x", "tier": "web"})
	equal(t, "taints", got.Taints, taintFromTag)
	equal(t, "node", w.Kapsule.Nodes("web")[0].ID, nodes[0].ID)

	w.web(`tags = ["team=a"]`, printed, `zone = "fr-par-2"`, `rollout = { strategy = "recreate" }`).Plan().ExpectWarning("through tags", `"k8s.scaleway.com/team" = "a"`)
}

func TestTagsStillSetLabelsAndTaintsAfterTheConversion(t *testing.T) {
	w := start(t)
	w.Kapsule.ConvertTags()
	w.web(directiveTags).Apply()
	equal(t, "label", w.only().Labels["tier"], "web")
	equal(t, "taints", w.only().Taints, taintFromTag)

	w.web(`tags = ["noprefix=tier=api"]`).Apply()
	equal(t, "labels", w.only().Labels, map[string]string{"kubepool-name": "web", "tier": "api"})
	equal(t, "taints left", len(w.only().Taints), 0)
	w.ExpectEmptyPlan()
}

func TestTagsWorkWhereKapsuleKeepsItsPrefixForItself(t *testing.T) {
	w := start(t)
	w.AddFault(core.Fault{WritesOnly: true, Contains: "k8s.scaleway.com/", Status: http.StatusBadRequest})
	w.web(directiveTags).Apply()
	w.web(directiveTags, "size = 2").Apply()
	w.expectSettled(2)
	w.ExpectEmptyPlan()
}

func startWithConversion(t *testing.T, tags, marks string) workspace {
	modes := core.Modes{}
	if err := errors.Join(modes.Set("converted_tags", tags), modes.Set("converted_marks", marks)); err != nil {
		t.Fatal(err)
	}
	return start(t, modes)
}

func TestALabelOrTaintOfATagIsPutBackAfterItsRemovalByHand(t *testing.T) {
	for _, tags := range []string{"keep", "drop"} {
		for _, marks := range []string{"on", "off"} {
			t.Run("tags "+tags+", marks "+marks, func(t *testing.T) {
				w := startWithConversion(t, tags, marks)
				w.web(directiveTags).Apply()
				id := w.State(web).Get("id")
				w.Kapsule.ConvertTags()
				if marks == "off" {
					// Nothing else on the pool will tell that the plain tag once had a label.
					w.Apply("-refresh-only")
				}
				w.Must(w.Kapsule.EditPool("web", func(p *kapsule.Pool) {
					delete(p.Labels, "tier")
					delete(p.Labels, "k8s.scaleway.com/team")
					p.Taints = nil
				}))
				w.Apply("-refresh-only")
				w.Plan().ExpectChange(web, "update")
				equal(t, "unfinished work", w.State(web).Int("unfinished_work.#"), 3)
				equal(t, "planned id", w.Planned(web).Get("id"), id)
				w.ApplyPlan()
				w.expectEffectsOfTheTags()
				w.ExpectEmptyPlan()
			})
		}
	}
}

func TestAnImportAfterTheConversionSaysThatTheLabelsOfTagsStay(t *testing.T) {
	w := startWithConversion(t, "drop", "on")
	w.web(directiveTags).Apply()
	w.Kapsule.ConvertTags()
	w.Run("state", "rm", web).ExpectSuccess()
	w.Run("import", web, clusterID+"/web").ExpectSuccess()
	w.ResetLog()
	w.Apply().ExpectWarning(`Pool "web" keeps the labels and taints that its tags set`, `"tier"`, `"k8s.scaleway.com/team"`, `"k8s.scaleway.com/k"`)
	w.ExpectNoWrites()
	w.expectEffectsOfTheTags()
	equal(t, "warnings in the next plan", w.ExpectEmptyPlan().Count("warning", "keeps the labels"), 0)
}

func TestEveryReplacementWarnsOfAPlainTagsLabel(t *testing.T) {
	const label = `"k8s.scaleway.com/team" = "a"`
	w := start(t)
	w.web(`tags = ["team=a"]`).Apply().ExpectNoWarnings()
	w.Kapsule.ConvertTags()
	w.Apply("-replace="+web).ExpectWarning("through tags", label)
	w.ExpectEmptyPlan().ExpectNoWarnings()

	w.Run("taint", web).ExpectSuccess()
	w.Plan().ExpectWarning("through tags", label)
}
