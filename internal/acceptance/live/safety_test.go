package live_test

import (
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/acceptance/live"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

// simulateLive returns a simulator whose variables say that it is a real account.
func simulateLive(t *testing.T) simulation {
	t.Parallel()
	cloud := simulate(t)
	cloud.env[live.LiveSwitch] = "1"
	return cloud
}

// expectSuite runs the matching tests in a new process with only the simulation's variables, and checks how they end.
func (s simulation) expectSuite(t *testing.T, pattern string, wantPass bool, phrases ...string) string {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	cmd := exec.CommandContext(t.Context(), self, "-test.v", "-test.run="+pattern)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "TMPDIR=" + os.TempDir(), "TF_ACC_TERRAFORM_PATH=" + acctest.CLI()}
	for name, value := range s.env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	output, err := cmd.CombinedOutput()
	if (err == nil) != wantPass {
		t.Errorf("the tests passed = %t, want %t:\n%s", err == nil, wantPass, output)
	}
	for _, phrase := range phrases {
		if !strings.Contains(string(output), phrase) {
			t.Errorf("the output lacks %q:\n%s", phrase, output)
		}
	}
	return string(output)
}

func TestCredentialsAreIgnoredWithoutTheSwitch(t *testing.T) {
	cloud := simulateLive(t)
	cloud.env[live.LiveSwitch] = "0"
	cloud.expectSuite(t, "^TestLiveKopsSSHKey$", true, "--- PASS: TestLiveKopsSSHKey")
	acctest.Equal(t, "requests to the account in the environment", len(cloud.Log()), 0)
}

func TestAnAccountOffLoopbackNeedsTheSwitch(t *testing.T) {
	for _, endpoint := range []string{live.ScalewayURL, live.ExoscaleURL} {
		cloud := simulate(t)
		delete(cloud.env, endpoint)
		// Open sends no request.
		_, err := live.Open(func(name string) string { return cloud.env[name] })
		if err == nil {
			t.Errorf("the account opened although %s is unset, which means the real cloud", endpoint)
		}
	}
}

func TestTheSuiteFailsWhenNothingCanRun(t *testing.T) {
	cloud := simulateLive(t)
	delete(cloud.env, live.ScalewaySecret)
	delete(cloud.env, live.ExoscaleKey)
	cloud.expectSuite(t, "^TestLive", false, "No live test could run", "for want of SCW_SECRET_KEY", "for want of EXOSCALE_API_KEY")
}

func TestOneCloudIsEnough(t *testing.T) {
	cloud := simulateLive(t)
	delete(cloud.env, live.ExoscaleKey)
	delete(cloud.env, live.KapsuleCluster)
	cloud.expectSuite(t, "^TestLive(KopsSSHKey|Kapsule|Exoscale)", true,
		"--- PASS: TestLiveKopsSSHKey", "for want of KUBEPOOL_LIVE_CLUSTER_ID")
}

func TestAMalformedSecretIsNotPrinted(t *testing.T) {
	cloud := simulateLive(t)
	cloud.env[live.ScalewaySecret] = "a-mistyped-secret"
	output := cloud.expectSuite(t, "^TestLiveKopsSSHKey$", false, "is malformed")
	if strings.Contains(output, "a-mistyped-secret") {
		t.Error("the output holds the secret")
	}
}

// The refused action fails its step, and leaves one volume in Terraform's state and one outside it.
func TestAFailedStepLeavesNothing(t *testing.T) {
	acctest.Needs(t, "1.14.0", "")
	cloud := simulateLive(t)
	cloud.AddFault(core.Fault{Method: http.MethodDelete, Times: 1, Status: http.StatusForbidden})
	output := cloud.expectSuite(t, "^TestLiveKopsEtcdVolume$", false, "the destroy left [volume")
	acctest.Equal(t, "volumes that the SDK had to remove", strings.Count(output, "Removing volume"), 1)
	cloud.expectEmpty(t)
}
