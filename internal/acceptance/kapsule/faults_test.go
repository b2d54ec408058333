package kapsule_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

func TestLostAnswerMakesOnePool(t *testing.T) {
	for name, fault := range map[string]core.Fault{
		"502":         {AfterEffect: true, Status: http.StatusBadGateway},
		"dropped":     {AfterEffect: true, Drop: true},
		"empty":       {AfterEffect: true, Body: new("{}")},
		"never taken": {Status: http.StatusServiceUnavailable},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t, core.Modes{ListLag: core.On})
			fault.Method, fault.Times = "POST", 1
			w.AddFault(fault)
			w.web("size = 2").Apply()
			w.expectSettled(2)
			if fault.AfterEffect {
				equal(t, "create calls", len(w.Log().Matching("POST", "*")), 1)
			}
		})
	}
}

func TestACreateThatTimesOutIsFinishedAfterUntaint(t *testing.T) {
	w := start(t)
	w.Kapsule.SetBootRule(kapsule.BootRule{NodeType: "DEV1-M", Stall: true})
	w.web("size = 2", `timeouts = { create = "1s" }`).applyUntilTimeout().ExpectError("timed out waiting for", "terraform untaint")
	made := w.only()
	equal(t, "id", w.State(web).Get("id"), "fr-par/"+made.ID)
	equal(t, "status", w.State(web).Get("status"), "scaling")
	equal(t, "tainted", w.State(web).Tainted, true)

	w.Kapsule.SetBootRule(kapsule.BootRule{NodeType: "DEV1-M"})
	w.Run("untaint", web).ExpectSuccess()
	w.Apply().ExpectChange(web, "update")
	equal(t, "the same pool", w.expectSettled(2).ID, made.ID)
	w.ExpectEmptyPlan()
}

func TestSoldOutFailsEarly(t *testing.T) {
	for _, shortage := range []core.Shortage{core.ShortageRefuse, core.ShortageWarning, core.ShortageCreationError} {
		t.Run(string(shortage), func(t *testing.T) {
			w := start(t, core.Modes{PoolShortage: shortage})
			w.Must(w.Catalog.SetStock("fr-par-1", "DEV1-M", 0))
			w.web("size = 2").TryApply().ExpectError("DEV1-M", "fr-par-1", "stock")
			equal(t, "in state", len(w.Instances()), len(w.Kapsule.Pools()))
			w.destroyAll()
		})
	}
}

func TestRateLimitsAndServerErrorsAreRetried(t *testing.T) {
	w := start(t)
	w.AddFault(core.Fault{Every: 3, Status: http.StatusTooManyRequests})
	w.AddFault(core.Fault{Every: 5, Method: "GET", Status: http.StatusServiceUnavailable})
	w.AddFault(core.Fault{Every: 7, Method: "GET", Drop: true})
	w.web("size = 3").Apply()
	w.web("size = 2", large).Apply()
	w.expectSettled(2)
	w.destroyAll()
}

func TestAPoolOrClusterDeletedByHandPlansACreate(t *testing.T) {
	w := start(t)
	w.web().Apply()
	w.Must(w.Kapsule.DeletePool("web"))
	w.Apply().ExpectChange(web, "create")

	w.Must(w.Kapsule.DeleteCluster(kapsule.ClusterID))
	w.Plan().ExpectChange(web, "create").ExpectWarning("cluster does not exist")
	w.Apply("-destroy", "-refresh=false")
	equal(t, "resources in state", len(w.Instances()), 0)
}

func TestPoolBeingDeletedIsMadeAgain(t *testing.T) {
	w := start(t)
	w.web("size = 2").Apply()
	first := w.only()
	w.AddFault(core.Fault{Method: "DELETE", AfterEffect: true, Hang: true})
	w.once("DELETE", "*", func() { w.SetStep(1); w.Interrupt() })
	w.TryDestroy()
	w.ClearFaults()
	w.Plan().ExpectChange(web, "update")
	w.SetStep(10 * time.Second)
	w.ApplyPlan()
	again := w.expectSettled(2)
	equal(t, "the pool is a new one", again.ID != first.ID, true)
	equal(t, "its name", again.Name, "web")
}

func TestCreateBeforeDestroyAdoptsAnUnfinishedPool(t *testing.T) {
	w := start(t)
	const lifecycle = "lifecycle {\ncreate_before_destroy = true\n}"
	w.Kapsule.SetBootRule(kapsule.BootRule{NodeType: "DEV1-M", Skip: 1, Error: "no capacity"})
	w.web("size = 2", lifecycle).TryApply().ExpectError("no capacity")
	half, firstOwner := w.only(), w.State(web).Get("owner_id")

	w.Kapsule.SetBootRule(kapsule.BootRule{NodeType: "DEV1-M"})
	w.Apply().ExpectChange(web, "replace")
	owner := w.State(web).Get("owner_id")
	equal(t, "the adopted pool", w.expectSettled(2).ID, half.ID)
	equal(t, "owner_id has changed", owner != firstOwner, true)
	equal(t, "the pool has the new owner tag", slices.Contains(w.only().Tags, "kubepool-owner="+owner), true)

	w.ResetLog()
	w.TryApply("-replace="+web).ExpectError("terraform import", "create_before_destroy")
	w.ExpectNoWrites()
	w.ExpectEmptyPlan()
	w.destroyAll()
}

func TestNameOfAnotherPoolGivesTheImportCommand(t *testing.T) {
	w := start(t, core.Modes{ListLag: core.On})
	w.SetListLag(time.Minute)
	theirs, err := w.Kapsule.AddPool(kapsule.PoolSpec{Name: "web", NodeType: "DEV1-M", Size: 1, MaxSize: 1})
	w.Must(err)
	w.web().TryApply().ExpectErrorAt("name", "terraform import kubepool_kapsule_pool.<name> fr-par/"+theirs.ID)
	equal(t, "resources in state", len(w.Instances()), 0)
	equal(t, "their tags", w.only().Tags, nil)
}

func TestTwoResourcesWithOneName(t *testing.T) {
	w := start(t)
	w.Config(pool("a", `name = "web"`) + pool("b", `name = "web"`)).TryApply().ExpectError("name")
	equal(t, "resources in state", len(w.Instances()), 1)
	w.only()
	w.destroyAll()
}

func TestPoolWithAnotherTokenIsNeverDeleted(t *testing.T) {
	w := start(t)
	w.web().Apply()
	w.Must(w.Kapsule.EditPool("web", func(p *kapsule.Pool) { p.Tags = []string{"kubepool-owner=another"} }))
	w.ResetLog()
	w.Apply("-destroy", "-refresh=false")
	w.ExpectNoWrites()
}

func TestLosingOurMarksReplacesNothing(t *testing.T) {
	w := start(t)
	w.web(`rollout = { triggers = { a = "1" } }`).Apply()
	w.web(`rollout = { triggers = { a = "2" } }`).Apply()
	successor := w.only()
	w.Must(w.Kapsule.EditPool(successor.ID, func(p *kapsule.Pool) { p.Tags, p.Labels = nil, nil }))
	w.ExpectEmptyPlan()
	w.web(`rollout = { triggers = { a = "2" } }`, "autohealing = true").Apply().ExpectNoWarnings()
	equal(t, "ID", w.only().ID, successor.ID)
	equal(t, "tags", w.only().Tags, successor.Tags)
	equal(t, "labels", w.only().Labels, successor.Labels)
}

func TestBadStatesEndAWaitEarly(t *testing.T) {
	for _, status := range []string{"warning", "locked"} {
		t.Run(status, func(t *testing.T) {
			w := start(t)
			w.web("size = 1").Apply()
			w.Kapsule.SetBootRule(kapsule.BootRule{NodeType: "DEV1-M", Stall: true})
			w.once("PATCH", "*", func() { _ = w.Kapsule.SetPoolStatus("web", status, "the words of the API") })
			w.web("size = 2").TryApply().ExpectError("state "+status, "the words of the API")
			equal(t, "status", w.State(web).Get("status"), status)
		})
	}
}

func TestUnknownStatesDoNotCrash(t *testing.T) {
	w := start(t)
	w.web("size = 2").Apply()
	w.Must(w.Kapsule.SetPoolStatus("web", "hibernating", ""))
	w.Must(w.Kapsule.SetNodeStatus(w.Kapsule.Nodes("web")[0].ID, "levitating", ""))
	w.Config(pool("web", "size = 3") + `data "kubepool_kapsule_nodes" "all" { pool_id = ` + web + `.id }`).Apply()
	equal(t, "status", w.State(web).Get("status"), "hibernating")
	nodes := w.State("data.kubepool_kapsule_nodes.all")
	equal(t, "nodes", []string{nodes.Get("nodes.#"), nodes.Get("nodes.0.status"), nodes.Get("nodes.0.autoscaler_status")}, []string{"3", "levitating", "null"})
	w.destroyAll()
}

func TestAPIErrorSaysWhatFailed(t *testing.T) {
	w := start(t)
	w.web().Apply()
	w.AddFault(core.Fault{Method: "PATCH", Status: http.StatusBadRequest, Body: new(
		`{"type":"invalid_arguments","message":"invalid argument(s)","details":[{"argument_name":"tags","reason":"constraint","help_message":"too shiny"}]}`)})
	result := w.web(`tags = ["shiny"]`).TryApply()
	call := w.Log().Matching("PATCH", "*")
	result.ExpectError(`update pool "web"`, w.only().ID, "tags: constraint: too shiny", "request ID "+call[len(call)-1].RequestID)
	equal(t, "tags in state", w.State(web).Get("tags"), "null")
}

// No answer but the API's own 404 may take a pool out of state.
func TestBadAnswersGiveClearErrors(t *testing.T) {
	w := start(t)
	w.web(`timeouts = { read = "2s" }`).Apply()
	listed := fmt.Sprintf(`{"id":%q}`, w.only().ID)
	for _, c := range []struct {
		fault core.Fault
		want  string
	}{
		{core.Fault{Status: 502, ContentType: "text/html", Body: new("<html>Bad gateway</html>")}, "HTTP 502"},
		{core.Fault{Status: 404, ContentType: "text/html", Body: new("<html>Not here</html>")}, "not the API's JSON"},
		{core.Fault{ContentType: "text/html", Body: new("<html>Log in</html>")}, "not JSON"},
		{core.Fault{Body: new("")}, "it is empty"},
		{core.Fault{Body: new(`{"pools":[{"id":`)}, "not a whole JSON object"},
		{core.Fault{Body: new("null")}, "not a whole JSON object"},
		{core.Fault{Body: new("{}")}, "holds no list"},
		{core.Fault{Body: new(`{"total_count":1,"pools":[null]}`)}, "holds null"},
		{core.Fault{Body: new(`{"total_count":1,"pools":[{"id":7}]}`)}, "unusable answer"},
		{core.Fault{Body: new(`{"total_count":4000000000,"pools":[` + listed + `]}`)}, "claims 4000000000 items"},
		{core.Fault{Status: 302, Header: map[string]string{"Location": w.URL + "/elsewhere"}, Body: new("")}, "HTTP 302"},
		{core.Fault{Status: 404, Body: new(`{"message":"Not Found"}`)}, "HTTP 404"},
		{core.Fault{Status: 403}, "HTTP 403"},
		{core.Fault{Hang: true}, "timed out"},
	} {
		c.fault.Method, c.fault.Path = "GET", "/k8s/*"
		w.AddFault(c.fault)
		w.TryPlan().ExpectError("list the pools", c.want)
		w.ClearFaults()
	}
	equal(t, "redirects followed", len(w.Log().Matching("", "/elsewhere")), 0)
}

func TestCtrlCSavesWhatExists(t *testing.T) {
	w := start(t)
	w.Setenv("KUBEPOOL_POLL_INTERVAL", "1h") // the command's own limit fails a wait that sleeps through it
	w.once("GET", "*/nodes", w.Interrupt)
	result := w.web().TryApply()
	equal(t, "said so", result.Failed && strings.Contains(result.Output, "interrupted"), true)
	equal(t, "id", w.State(web).Get("id"), "fr-par/"+w.only().ID)
}
