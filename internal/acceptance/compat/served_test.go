package compat_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
)

// The folder has a pool of each kind, with two members that have gone from a first type to a second.
// Only the digests in its private state say that the first type has served.
func TestGoingBackToAStoredMachineThatServedNeedsNoProof(t *testing.T) {
	t.Parallel()
	if *record {
		t.Skip("the folders are being written")
	}
	folder := filepath.Join(stateFolder, "0.2-served")
	for address, firstType := range map[string]string{
		"kubepool_kapsule_pool.web":           "pro2_xxs",
		"kubepool_kops_instance_group.web":    "DEV1-M",
		"kubepool_exoscale_sks_nodepool.web":  "standard.medium",
		"kubepool_exoscale_instance_pool.web": "standard.small",
	} {
		t.Run(address, func(t *testing.T) {
			t.Parallel()
			w, _ := restore(t, folder)
			w.Write("terraform.tfstate", read(t, folder, "state.json"))
			before := takeCensus(w)
			acctest.Equal(t, "stored members of the first type", before.byType[firstType], 0)
			stop := w.Watch(func() error {
				if now := takeCensus(w); now.byType[firstType] == 1 && now.ready > before.ready {
					return fmt.Errorf("one member of type %s went first, as a canary", firstType)
				}
				return nil
			})

			// An apply that waited for min_ready_time would run into the configuration's timeout.
			w.Apply("-target="+address, "-var=earlier=true", "-var=min_ready_time=10m")

			w.Must(stop())
			after := takeCensus(w)
			acctest.Equal(t, "members of the first type", after.byType[firstType], 2)
			acctest.Equal(t, "members", after.total, before.total)
			acctest.Equal(t, "ready members", after.ready, before.ready)
		})
	}
}
