package contract_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
)

func TestAMisspeltKeyOfRolloutFailsThePlan(t *testing.T) {
	onEveryKind(t, func(_ *testing.T, p *pool) {
		c := config{Size: fixed(2)}
		p.configure(c).Apply()
		p.ResetLog()
		p.configure(c.On(medium).Rolling("pause_after = 1")).TryApply().ExpectErrorAt("rollout", "pause_after", `Did you mean "pause_at"`)
		p.ExpectNoWrites()
	})
}

func TestAnotherSpellingOfRolloutIsNoChange(t *testing.T) {
	onEveryKind(t, func(_ *testing.T, p *pool) {
		c := config{Size: fixed(1), Rollout: `max_surge = 2, check_pods = true, triggers = { n = 1 }, ignore_workloads = ["a/b"]`}
		p.configure(c).Apply()
		c.Rollout = `max_surge = "2", check_pods = "true", triggers = tomap({ n = "1" }), ignore_workloads = toset(["a/b"]), pause_at = null`
		p.configure(c).ExpectEmptyPlan()
	})
}

func TestRolloutMayBeUnknownInThePlan(t *testing.T) {
	onEveryKind(t, func(_ *testing.T, p *pool) {
		p.configure(config{Size: fixed(1)}).Apply()
		p.Write("late.tf", `resource "terraform_data" "late" { input = { surge = 1, triggers = { a = "b" } } }`)
		p.configure(config{Size: fixed(1), Rollout: "max_surge = terraform_data.late.output.surge, triggers = terraform_data.late.output.triggers"}).Apply()
		p.ExpectEmptyPlan()
	})
}

func TestARunawayValueGetsOneShortError(t *testing.T) {
	onEveryKind(t, func(t *testing.T, p *pool) {
		block := p.kind.Write(config{Size: fixed(1)})
		with := func(argument string) string { return strings.Replace(block, "{\n", "{\n"+argument+"\n", 1) }
		const tenThousand = `flatten([for a in range(100) : [for b in range(100) : "x-${a}-${b}"]])`
		inputs := map[string]string{
			"name":   strings.Replace(block, `name = "web"`, `name = format("%05000000d", 0)`, 1),
			"labels": with(`labels = { for key in ` + tenThousand + ` : "${key} !" => "" }`),
		}
		if p.kind == poolkind.Kapsule || p.kind == poolkind.Kops {
			inputs["tags"] = with("tags = " + tenThousand)
		}
		if p.kind == poolkind.Kapsule {
			inputs["zones"] = with(`zones = [for n in range(1000) : "zone${n}"]`)
		}
		for name, input := range inputs {
			result := p.Config(input).TryPlan().ExpectError(name)
			acctest.Equal(t, "errors of "+name, result.Count("error"), 1)
			if text := result.Diagnostics[0].Detail; len(text) > 500 || (p.kind == poolkind.Kops && name == "name" && !strings.Contains(text, "54")) {
				t.Errorf("the error of %s has %d bytes: %.500s", name, len(text), text)
			}
		}
	})
}

func TestAddingSizeToAnAutoscaledPoolWarns(t *testing.T) {
	onEveryKind(t, func(_ *testing.T, p *pool) {
		p.configure(config{Size: autoscaled(3, 9)}).Apply()
		p.configure(config{Size: autoscaledFrom(6, 3, 9)}).Plan().ExpectWarning("size has no effect")
	})
}

func TestALineBreakInANameIsRefused(t *testing.T) {
	onEveryKind(t, func(_ *testing.T, p *pool) {
		p.Config(strings.Replace(p.kind.Write(config{}), `name = "web"`, `name = "web\n"`, 1)).TryPlan().ExpectErrorAt("name")
	})
}

func TestAnUnknownPartOfRolloutMayTurnOutToBeAnything(t *testing.T) {
	t.Parallel()
	const secret, url = "s3cret", `url = "http://127.0.0.1:1"`
	w := acctest.New(t)
	pools := func(rollouts ...string) (text string) {
		for i, rollout := range rollouts {
			text += poolkind.Kapsule.Write(config{Name: fmt.Sprint("pool-", i), Size: fixed(1), Extra: "rollout = " + rollout})
		}
		return text
	}
	w.Config("%s", pools(`{ max_surge = 2 }`)).Apply()
	w.Write("late.tf", `resource "terraform_data" "late" { input = { surge = "2", headers = { a = var.secret } } }
variable "secret" { default = "s3${"cret"}" }`)

	w.Config("%s", pools(
		`{ max_surge = tostring(terraform_data.late.output.surge) }`,
		`{ checks = { a = { `+url+`, headers = terraform_data.late.output.headers } } }`,
		`terraform_data.late.id == "" ? null : { checks = { a = { `+url+`, headers = { a = var.secret } } } }`,
		`{ checks = { a = { `+url+`, headers = { a = "Bearer ${terraform_data.late.output.headers.a}" } } } }`,
	)).Apply()

	w.ExpectEmptyPlan()
	for i := range 4 {
		stored := w.State(poolkind.Kapsule.Address(fmt.Sprint("pool-", i))).Get("rollout")
		acctest.Equal(t, "the header is in "+stored, strings.Contains(stored, secret), false)
	}
	slip := w.Config("%s", pools(`{ checks = { a = { `+url+`, Headers = { a = "`+secret+`" } } } }`)).TryPlan().ExpectError("Headers")
	acctest.Equal(t, "the error quotes the header", strings.Contains(slip.Output, secret), false)
}
