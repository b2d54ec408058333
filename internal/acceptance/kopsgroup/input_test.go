package kopsgroup_test

import (
	"archive/zip"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/marketplace"
)

// badInput is arguments, of which the first is at fault, and words of the error.
type badInput struct{ arguments, words string }

// expectErrors plans all the cases at once, each as a resource of its own.
func (w workspace) expectErrors(cases ...badInput) {
	w.t.Helper()
	config := ""
	for i, c := range cases {
		config += group(fmt.Sprintf("g%d", i), c.arguments)
	}
	result := w.Config(config).TryPlan()
	for _, c := range cases {
		line, _, _ := strings.Cut(c.arguments, "\n")
		result.ExpectErrorAt(line, c.words)
	}
	w.ExpectNoWrites()
}

func TestBadInputFailsValidation(t *testing.T) {
	const plane = "\nrole = \"ControlPlane\""
	start(t).expectErrors(
		badInput{`role = "Worker"`, "ControlPlane"},
		badInput{`name = "a,b"`, "lower-case letters"},
		badInput{`cluster_name = ""`, "cannot be empty"},
		badInput{`image = "../x"`, "is not an image"},
		badInput{`root_volume_type = "b_ssd"`, "use sbs_5k"},
		badInput{`public_ip = "yes"`, "flexible"},
		badInput{`tags = ["instance-group=other"]`, "kops's own tags"},
		badInput{`labels = { "kops.k8s.io/role" = "Node" }`, "kops's own tags"},
		badInput{"user_data_wo_version = 1", "Set user_data_wo too"},
		badInput{"size = 2" + plane, "add more groups"},
		badInput{"rollout = { max_surge = 1 }" + plane, "cannot overlap"},
		badInput{`rollout = { strategy = "blue_green" }` + plane, `Use "rolling"`},
		badInput{`rollout = { strategy = "recreate" }` + plane, "all its groups at once"},
		badInput{"delete_attached_volumes = true\nrollout = { strategy = \"recreate\" }", "Turn off one"},
		badInput{"load_balancer_id = \"11111111-1111-4111-8111-111111111111\"\npublic_ip = \"none\"", "private network"},
	)
}

func TestBadInputFailsThePlan(t *testing.T) {
	w := start(t)
	const id = "11111111-1111-4111-8111-111111111111"
	w.expectErrors(
		badInput{`node_type = "DEV1-MM"`, "DEV1-M"},
		badInput{`image = "ubuntu_nobel"`, "no image labelled"},
		badInput{fmt.Sprintf("image = %q", id), "There is no image"},
		badInput{fmt.Sprintf("image = %q", w.Marketplace.AddImage(marketplace.Image{Arch: marketplace.ARM})), "architecture"},
		badInput{fmt.Sprintf("root_volume_type = \"sbs_5k\"\nimage = %q", w.Marketplace.AddImage(marketplace.Image{Kind: marketplace.Local})), "cannot make a root volume"},
		badInput{"root_volume_type = \"l_ssd\"\nnode_type = \"PRO2-XS\"", "no local disk"},
		badInput{"root_volume_size_in_gb = 500\nroot_volume_type = \"l_ssd\"", "not 500"},
		badInput{`security_group_id = "nl-ams-1/` + id + `"`, "is in nl-ams-1"},
		badInput{`private_network_id = "nl-ams/` + id + `"`, "is in nl-ams"},
		badInput{fmt.Sprintf("name = %q", strings.Repeat("n", 55)), "Shorten it to 54"},
		badInput{`root_volume_type = "sbs_50k"`, "sbs_15k"},
		badInput{"root_volume_size_in_gb = 5", "The image needs 10 GB"},
		badInput{"monthly_budget = 1", "over the budget"},
	)
	w.nodes(`load_balancer_id = "`+id+`"`, `public_ip = "none"`, `private_network_id = "`+id+`"`).TryApply().
		ExpectWarning("need a public address").ExpectError("load balancer does not exist")
	w.ExpectNoWrites()
}

func TestSpellingsAndEmptyValuesChangeNothing(t *testing.T) {
	w := start(t)
	empty := []string{`size = "2"`, `min_size = 5`, `max_size = 9`, `tags = []`, `labels = {}`, `rollout = {}`, `kubernetes = {}`}
	for _, name := range []string{"role", "zone", "project_id", "user_data", "root_volume_type", "public_ip", "private_network_id", "security_group_id", "placement_group_id", "load_balancer_id"} {
		empty = append(empty, name+` = ""`)
	}
	w.nodes(append(empty, `node_type = "dev1_m"`)...).Apply()
	before := ids(w.expectSettled(2))
	w.ResetLog()
	w.nodes(append(empty, `node_type = "DEV1_M"`)...).ExpectEmptyPlan()
	w.nodes(size(2), "tags = null", `node_type = "dev1-m"`).Apply().ExpectNoWarnings()
	w.ExpectEmptyPlan()
	w.ExpectNoWrites()
	equal(t, "servers", ids(w.members()), before)
	equal(t, "monthly cost", w.State(nodes).Get("cost.max_monthly") != "null", true)
	w.destroyAll()
}

func TestUserDataIsNeverShownAndTheWriteOnlyValueNeverStored(t *testing.T) {
	acctest.Needs(t, "1.11", "1.11")
	w := start(t)
	const secret = "s3-secret-key"
	w.Separate()
	w.Setenv("TF_LOG", "TRACE")
	w.Setenv("TF_LOG_PATH", filepath.Join(w.Dir, "trace.log"))
	var shown strings.Builder
	configure := func(value string, arguments ...string) {
		w.Setenv("TF_VAR_script", value)
		w.Config("variable \"script\" { ephemeral = true }\n" + group("nodes", append(arguments, cloudOnly, "user_data_wo = var.script")...))
	}
	configure(secret+"-1", "user_data_wo_version = 1")
	shown.WriteString(w.Apply().Output)
	first := w.members()[0]
	equal(t, "user data", first.UserData["cloud-init"], secret+"-1")

	configure(secret+"-2", "user_data_wo_version = 1")
	w.ExpectEmptyPlan()

	configure(secret+"-2", "user_data_wo_version = 2")
	echo := fmt.Sprintf(`{"type":"invalid_arguments","message":"cannot parse %s"}`, secret)
	w.AddFault(core.Fault{Path: "*/user_data/*", Times: 1, Status: http.StatusBadRequest, Body: &echo})
	shown.WriteString(w.TryApply().ExpectError("set the user data", "HTTP 400").Output)
	shown.WriteString(w.Plan().ExpectWarning("1 server will be replaced").Output + w.savedPlan())
	shown.WriteString(w.ApplyPlan().Output)
	equal(t, "user data", w.expectSettled(1)[0].UserData["cloud-init"], secret+"-2")

	log := w.file("trace.log")
	equal(t, "the provider logged its calls", strings.Contains(log, "/user_data/cloud-init"), true)
	for place, text := range map[string]string{"output or plan": shown.String(), "log": log, "state": w.file("terraform.tfstate"), "tags": fmt.Sprint(w.Inventory())} {
		equal(t, "the secret is in the "+place, strings.Contains(text, secret), false)
	}
	w.Setenv("TF_LOG", "")
	w.destroyAll()
}

func (w workspace) savedPlan() string {
	archive, err := zip.OpenReader(filepath.Join(w.Dir, "saved.tfplan"))
	w.Must(err)
	defer func() { w.Must(archive.Close()) }()
	var all strings.Builder
	for _, entry := range archive.File {
		reader, err := entry.Open()
		w.Must(err)
		content, err := io.ReadAll(reader)
		w.Must(err)
		all.Write(content)
	}
	return all.String()
}

func TestAListOfKubeconfigFilesIsExplained(t *testing.T) {
	w := start(t)
	w.Provider(`kubernetes = { config_path = "a:b" }`)
	w.nodes(size(1)).Apply()
	w.nodes(size(1), bigger).TryApply().ExpectError("only one file is read")
}
