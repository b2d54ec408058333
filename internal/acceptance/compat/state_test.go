package compat_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim"
)

// Each folder here has a main.tf, the state.json that applying it once left, and the cloud.json that goes with that state.
const stateFolder = "testdata/state"

var sensitivePaths = regexp.MustCompile(`(?s)"sensitive_attributes": \[\n.*?\n {10}\]`)

func read(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// finishedFolders leaves out the unfinished rollouts, which have tests of their own.
func finishedFolders(t *testing.T) []string {
	return slices.DeleteFunc(storedFolders(t), isRolling)
}

func storedFolders(t *testing.T) []string {
	folders, err := filepath.Glob(filepath.Join(stateFolder, "*"))
	if err != nil || len(folders) == 0 {
		t.Fatalf("nothing in %s: %v", stateFolder, err)
	}
	return folders
}

// restore gives a workspace with the folder's configuration and cloud, and no state.
func restore(t *testing.T, folder string) (w *acctest.Workspace, toStored renaming) {
	t.Helper()
	config := read(t, folder, "main.tf")
	if strings.Contains(config, "user_data_wo") {
		acctest.Needs(t, "1.11", "1.11")
	}
	var requests []request
	if err := json.Unmarshal([]byte(read(t, folder, "cloud.json")), &requests); err != nil {
		t.Fatal(err)
	}
	options := sim.Options{Step: acctest.Step}
	if began := requests[0].At; !began.IsZero() {
		options.Behind = time.Since(began) + time.Hour
	}
	w = acctest.NewWith(t, options).Config(config)
	return w, restoreCloud(t, w, requests)
}

func TestLifecycleFromStoredState(t *testing.T) {
	t.Parallel()
	for _, folder := range finishedFolders(t) {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			t.Parallel()
			store(t, folder)
			w, _ := restore(t, folder)
			state := read(t, folder, "state.json")
			if !acctest.AtLeast(t, "1.14", "") {
				// The Terraform that records notes the schema's sensitive paths in state.
				// A CLI that does not would plan an update, with no changed value, to drop them.
				state = sensitivePaths.ReplaceAllString(state, `"sensitive_attributes": []`)
			}
			w.Write("terraform.tfstate", state)
			stored := w.Instances()

			w.ExpectEmptyPlan()
			w.ApplyPlan()
			w.ExpectNoWrites()
			for address, was := range stored {
				for _, attribute := range []string{"id", "owner_id", "current_size", "revision", "unfinished_work"} {
					acctest.Equal(t, address+"."+attribute, w.State(address).Get(attribute), was.Get(attribute))
				}
			}
			// Only a provider that still knows its own tags finds all that it made.
			w.Destroy()
			w.ExpectEmptyCloud()
		})
	}
}

// An import has no state to go by, so the token can only come from the stored tags.
func TestStoredTagsStillNameTheOwner(t *testing.T) {
	t.Parallel()
	if *record {
		t.Skip("the folders are being written")
	}
	for _, folder := range finishedFolders(t) {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			t.Parallel()
			w, _ := restore(t, folder)
			original := w.Sibling()
			original.Write("terraform.tfstate", read(t, folder, "state.json"))
			var imports strings.Builder
			for address, was := range original.Instances() {
				id := was.Get("id")
				if strings.HasPrefix(address, "kubepool_exoscale_") {
					id = strings.TrimPrefix(was.Get("cluster_id")+"/", "null/") + id + "@" + was.Get("zone")
				}
				imports.WriteString("import {\nto = " + address + "\nid = \"" + id + "\"\n}\n")
			}
			w.Write("imports.tf", imports.String())
			w.Apply()
			for address, was := range original.Instances() {
				acctest.Equal(t, address+".owner_id", w.State(address).Get("owner_id"), was.Get("owner_id"))
			}
			w.ExpectNoWrites()
		})
	}
}

func TestEveryResourceHasAStoredState(t *testing.T) {
	t.Parallel()
	var configs strings.Builder
	for _, folder := range storedFolders(t) {
		// Write-only arguments would keep the folder from running on the oldest Terraform.
		if config := read(t, folder, "main.tf"); !strings.Contains(config, "user_data_wo") {
			configs.WriteString(config)
		}
	}
	for _, name := range currentSurface(t).resourceTypes() {
		if !strings.Contains(configs.String(), `resource "`+name+`"`) {
			t.Errorf("add a folder to %s whose main.tf has a %s, and run `%s`", stateFolder, name, recordCommand)
		}
	}
}
