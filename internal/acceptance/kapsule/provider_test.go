package kapsule_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

func TestCredentialsFromEachSource(t *testing.T) {
	w := start(t)
	w.Setenv("SCW_SECRET_KEY", "")
	w.web().TryPlan().ExpectError("Missing Scaleway credentials", "SCW_SECRET_KEY")
	equal(t, "requests", len(w.Log()), 0)

	w.Provider(`scaleway = { secret_key = %q, zone = "fr-par-2" }`, sim.SecretKey)
	w.Apply()
	equal(t, "zone", w.only().Zone, "fr-par-2")
	agent := regexp.MustCompile(`^terraform-provider-kubepool/test terraform/\d+\.\d+\.\d+$`)
	for _, call := range w.Log() {
		equal(t, "user agent "+call.UserAgent, agent.MatchString(call.UserAgent), true)
	}

	w.Provider(`scaleway = { profile = "work" }`)
	w.Setenv("SCW_CONFIG_PATH", w.Write("scw.yaml", "\uFEFFprofiles:\r\n  work:\r\n    secret_key: "+sim.SecretKey+"\r\n"))
	w.ExpectEmptyPlan()

	w.Setenv("SCW_CONFIG_PATH", "")
	w.Provider(`scaleway = { cloud_config = %q }`, w.Write("cloud.json", fmt.Sprintf(`{"secret_key": %q, "cluster_id": %q, "region": "fr-par"}`, sim.SecretKey, kapsule.ClusterID)))
	w.Config(pool("web") + `data "kubepool_kapsule_nodes" "all" {}`).Apply()
	equal(t, "nodes of the file's cluster", w.State("data.kubepool_kapsule_nodes.all").Int("nodes.#"), 1)
}

func TestMalformedProviderArguments(t *testing.T) {
	w := start(t)
	const almost = "5ec2e700-0000-4000-8000-00000000000"
	w.Write("key.tf", `locals { key = "`+almost+`" }`)
	w.Provider("scaleway = {\nsecret_key = local.key\naccess_key = local.key\nregion = \"paris\"\napi_url = \"127.0.0.1\"\n}\npoll_interval = \"2\"\nmax_requests_per_second = 0")
	result := w.web().TryApply()
	result.ExpectError("Invalid scaleway.secret_key", "is a UUID").ExpectError("Invalid scaleway.access_key", "17 capitals").
		ExpectError("Invalid scaleway.region", "like fr-par").ExpectError("Invalid scaleway.api_url", "https://").
		ExpectErrorAt("poll_interval", `like "15m"`).ExpectErrorAt("max_requests_per_second", "at least 1")
	equal(t, "the key is printed", strings.Contains(result.Output, almost[:8]), false)

	// Terraform quotes the lines that an error points at.
	w.Provider(`scaleway = { secret_key = %q, region = "paris" }`, almost)
	result = w.TryApply().ExpectError("Invalid scaleway.secret_key").ExpectError("Invalid scaleway.region")
	equal(t, "a literal key is printed", strings.Contains(result.Output, almost[:8]), false)
	equal(t, "requests", len(w.Log()), 0)
}

func TestUnknownProviderArgumentsPostponeChecks(t *testing.T) {
	w := start(t)
	w.Setenv("SCW_SECRET_KEY", "")
	w.Provider("scaleway = { secret_key = terraform_data.key.output }")
	late := func(trigger int, arguments ...string) {
		w.Config(fmt.Sprintf("resource \"terraform_data\" \"key\" {\ninput = %q\ntriggers_replace = %d\n}\n", sim.SecretKey, trigger) + pool("web", arguments...))
	}
	late(1, `node_type = "DEV1-MM"`)
	w.Plan()
	equal(t, "requests", len(w.Log()), 0)
	w.TryApplyPlan().ExpectErrorAt("node_type", "DEV1-M")
	w.ExpectNoWrites()

	late(2, "size = 2")
	w.Apply()
	first := w.expectSettled(2)
	equal(t, "currency", w.State(web).Get("cost.currency"), "EUR")

	late(3, "size = 2")
	w.Apply().ExpectChange(web, "")
	late(4, "size = 3", large)
	w.Apply().ExpectChange(web, "update")
	equal(t, "rolled", w.expectSettled(3).ID != first.ID, true)
}
