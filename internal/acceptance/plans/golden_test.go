// Package plans_test holds what users read in a plan.
package plans_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

var update = flag.Bool("update", false, "write the golden files in testdata")

type config = poolkind.Config

var (
	four    = config{Size: poolkind.Fixed(4)}
	scaled  = config{Size: poolkind.AutoscaledFrom(6, 3, 12), Budget: "2000"}
	medium  = four.On(poolkind.Medium)
	paused  = medium.Rolling("pause_at = 1")
	inZones = config{Size: poolkind.Fixed(6), Extra: `zones = ["fr-par-1", "fr-par-2", "fr-par-3"]`}
)

// typicalChanges are applied in order but for the last configuration, which is planned.
var typicalChanges = map[string]struct {
	kind  *poolkind.Kind
	steps []config
}{
	"create":                 {poolkind.Kapsule, []config{scaled}},
	"new_type":               {poolkind.Kapsule, []config{scaled, scaled.On(poolkind.Medium)}},
	"smaller_type":           {poolkind.Kapsule, []config{medium, four}},
	"lower_ceiling":          {poolkind.Kapsule, []config{scaled, scaled.Sized(poolkind.AutoscaledFrom(6, 3, 4))}},
	"raise_floor":            {poolkind.Kapsule, []config{scaled, scaled.Sized(poolkind.AutoscaledFrom(6, 8, 12))}},
	"canary":                 {poolkind.Kapsule, []config{four, paused}},
	"paused":                 {poolkind.Kapsule, []config{four, paused, paused}},
	"going_back":             {poolkind.Kapsule, []config{four, paused, four}},
	"blue_green":             {poolkind.Kapsule, []config{four, medium.Rolling(`strategy = "blue_green"`)}},
	"recreate":               {poolkind.Kapsule, []config{four, medium.Rolling(`strategy = "recreate"`)}},
	"kops_new_zone":          {poolkind.Kops, []config{four, {Size: four.Size, Extra: `zone = "fr-par-2"`}}},
	"three_zones":            {poolkind.Kapsule, []config{four.Sized(poolkind.Fixed(6)), inZones}},
	"kops_user_data":         {poolkind.Kops, []config{four.Sized(poolkind.Fixed(2)), four.Sized(poolkind.Fixed(2)).Customize()}},
	"sks_manual":             {poolkind.SKS, []config{four.Sized(poolkind.Fixed(1)), medium.Sized(poolkind.Fixed(1)).Rolling(`strategy = "manual"`)}},
	"instance_pool_new_type": {poolkind.InstancePool, []config{four.Sized(poolkind.Fixed(2)), medium.Sized(poolkind.Fixed(2))}},
}

// changing matches what differs from run to run: times, IDs, and the random parts of names and addresses.
var changing = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\b(web|pool)(-[0-9a-z]{5,8})+\b|\bk[0-9a-f]{23}\b|198\.18[.\d]+`)

func TestThePlansOfTypicalChangesReadAsTheGoldenFilesDo(t *testing.T) {
	acctest.Needs(t, "1.15", "")
	t.Parallel()
	for name, change := range typicalChanges {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, last := acctest.New(t), len(change.steps)-1
			for _, step := range change.steps[:last] {
				w.Config(change.kind.Write(step)).Apply()
			}
			w.AllowNoOutage()
			output := w.Config(change.kind.Write(change.steps[last])).Run("plan", "-no-color").ExpectSuccess().Output
			got, file := changing.ReplaceAllString(output, "..."), filepath.Join("testdata", name+".txt")
			if *update {
				w.Must(os.WriteFile(file, []byte(got), 0o600))
			}
			if diff := gocmp.Diff(acctest.ReadFile(t, file), got); diff != "" {
				t.Errorf("the plan has changed; if that is meant, run this test with -update:\n%s", diff)
			}
		})
	}
}

var onKapsule = fmt.Sprintf("cluster_id = %q", kapsule.ClusterID)
