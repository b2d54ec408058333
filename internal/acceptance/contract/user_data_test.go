package contract_test

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
)

func onKindsWithUserData(t *testing.T, scenario func(*testing.T, *pool)) {
	acctest.Needs(t, "1.11.0", "1.11.0")
	onEveryKind(t, func(t *testing.T, p *pool) {
		if p.kind == poolkind.SKS {
			t.Skip("an SKS node pool takes no user data")
		}
		scenario(t, p)
	})
}

// withUserData returns a pool of two. With version 0 the script is in user_data, and otherwise in user_data_wo.
func (p *pool) withUserData(script string, version int) config {
	value := fmt.Sprintf("%q", script)
	if p.kind.IsKapsule() {
		value = "{ cloud-init = " + value + " }"
	}
	if version == 0 {
		return config{Size: fixed(2), Extra: "user_data = " + value}
	}
	return config{Size: fixed(2), Extra: fmt.Sprintf("user_data_wo = %s\nuser_data_wo_version = %d", value, version)}
}

// expectScript checks what every member has booted with.
func (p *pool) expectScript(want string) {
	p.t.Helper()
	p.Settle()
	var scripts []string
	for _, worker := range p.Kapsule.Workers() {
		scripts = append(scripts, strings.TrimSpace(worker.UserData))
	}
	for _, server := range p.Instance.Servers() {
		scripts = append(scripts, server.UserData["cloud-init"])
	}
	for _, instance := range p.Exoscale.Instances("") {
		script, _ := base64.StdEncoding.DecodeString(instance.Spec.UserData)
		scripts = append(scripts, string(script))
	}
	acctest.Equal(p.t, "scripts", scripts, slices.Repeat([]string{want}, 2))
}

func (p *pool) expectNoSecretInState() {
	p.t.Helper()
	if strings.Contains(p.BackUpState(), "s3cret") {
		p.t.Error("the state holds the user data")
	}
}

func TestWriteOnlyUserDataFollowsItsVersion(t *testing.T) {
	onKindsWithUserData(t, func(_ *testing.T, p *pool) {
		p.configure(p.withUserData("#s3cret one", 1)).Apply()
		p.expectScript("#s3cret one")
		p.configure(p.withUserData("#s3cret two", 1)).ExpectEmptyPlan()

		p.configure(p.withUserData("#s3cret two", 2)).Apply().ExpectWarning("will be replaced", "user_data_wo_version")
		p.expectScript("#s3cret two")
		p.Apply().ExpectChange(p.address, "")
		p.expectNoSecretInState()

		p.configure(config{Size: fixed(2)}).Apply()
		p.expectScript("")
	})
}

func TestMovingUserDataOutOfStateReplacesNothing(t *testing.T) {
	onKindsWithUserData(t, func(t *testing.T, p *pool) {
		p.configure(p.withUserData("#s3cret", 0)).Apply()
		before := p.members()
		p.configure(p.withUserData("#s3cret", 1)).Apply().ExpectNoWarnings()
		p.configure(p.withUserData("#s3cret with a new token", 1)).Apply().ExpectChange(p.address, "")
		acctest.Equal(t, "members", p.members(), before)
		p.expectNoSecretInState()
	})
}

func TestAFailedRolloutToWriteOnlyUserDataLeavesNoneInState(t *testing.T) {
	onKindsWithUserData(t, func(_ *testing.T, p *pool) {
		p.configure(config{Size: fixed(2)}).Apply()
		p.failRollout(p.withUserData("#s3cret", 1).On(medium), 0)
		p.Apply("-refresh-only")
		p.expectNoSecretInState()
		p.Apply()
		p.expectScript("#s3cret")
		p.expectNoSecretInState()
	})
}

func TestWriteOnlyUserDataIsRolledBack(t *testing.T) {
	onKindsWithUserData(t, func(_ *testing.T, p *pool) {
		p.configure(p.withUserData("#s3cret one", 1)).Apply()
		p.cloud.SetBoot(medium, poolkind.Fails, 1)
		next := p.withUserData("#s3cret two", 2).On(medium).Rolling(`max_surge = 1, on_failure = "rollback"`)
		p.configure(next).TryApply().ExpectError("was then rolled back")
		p.expectScript("#s3cret one")
		p.expectNoSecretInState()
	})
}

func TestWriteOnlyUserDataNeedsItsVersion(t *testing.T) {
	onKindsWithUserData(t, func(_ *testing.T, p *pool) {
		c := p.withUserData("#s3cret", 1)
		secret, version, _ := strings.Cut(c.Extra, "\n")
		for arguments, want := range map[string]string{
			secret: "needs a version", version: "needs user_data_wo", c.Extra + "\n" + p.withUserData("#other", 0).Extra: "not both",
		} {
			p.configure(config{Extra: arguments}).TryPlan().ExpectError(want)
		}
	})
}
