package workloads_test

import (
	"fmt"
	"testing"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/acctest/poolkind"
	"github.com/kubepool/terraform-provider-kubepool/internal/harness/kubetest"
)

// protectedJob runs a Job whose pods ask not to be evicted, one on each of so many Nodes.
func (p *pool) protectedJob(pods int, options ...func(*batchv1.JobSpec)) *kubetest.Workload {
	job := p.Cluster.AddJob("train", pods, "2500m", append(options, annotatedJob(safeToEvict, "false"))...)
	job.WaitForReady(pods)
	p.mark()
	return job
}

// totalBounds adds up how far the autoscaler could shrink and grow the pools.
func (p *pool) totalBounds() (total poolkind.Bounds) {
	for _, group := range p.Pool.Groups() {
		total.Min += group.Bounds.Min
		total.Max += group.Bounds.Max
	}
	return total
}

func TestTheAutoscalerCanRemoveTheIdleGPUThatAStoppedRolloutLeft(t *testing.T) {
	p := newGPUPool(t, poolkind.AutoscaledFrom(1, 0, 2))
	train := p.protectedJob(1, func(spec *batchv1.JobSpec) { requestGPU(&spec.Template) })

	configureGPUs(p.Bed, p.original.Customize().Rolling(shortDrain)).TryApply().ExpectError("was not drained", "train", "safe-to-evict")
	p.expectNeverUnder(1, train)
	train.Complete()

	old := p.Pool.Groups()[0]
	acctest.Equal(t, "bounds of the old pool", old.Bounds, poolkind.Bounds{Autoscaling: true, Min: 0, Max: 1})
	acctest.Equal(t, "bounds of both pools, with the surge", p.totalBounds(), poolkind.Bounds{Min: 0, Max: 3})
	p.Must(p.Kapsule.Autoscale(old.ID, 0))

	p.Apply()
	p.expectReplaced()
	acctest.Equal(t, "pools", len(p.Pool.Groups()), 1)
	acctest.Equal(t, "bounds in the end", p.totalBounds(), poolkind.Bounds{Min: 0, Max: 2})
}

func TestThePoolsOfAStoppedRolloutKeepTheFloorBetweenThem(t *testing.T) {
	p := createPool(t, newBed(t, poolkind.Kapsule), poolkind.Config{Machine: poolkind.Medium, Size: poolkind.AutoscaledFrom(3, 2, 4)})
	train := p.protectedJob(3)
	stop := p.Watch(func() error {
		if total := p.totalBounds(); total.Min < 2 || total.Max > 5 {
			return fmt.Errorf("the bounds add up to %+v, want 2 to 4 and a surge of 1: %+v", total, p.Pool.Groups())
		}
		return nil
	})

	p.roll(shortDrain+", max_surge = 1").TryApply().ExpectError("was not drained", "train")
	acctest.Equal(t, "bounds of the old pool", p.Pool.Groups()[0].Bounds, poolkind.Bounds{Autoscaling: true, Min: 1, Max: 3})
	p.expectNeverUnder(3, train)

	train.Complete()
	p.roll(patient + ", max_surge = 1").Apply()
	p.Must(stop())
	p.expectReplaced()
}

func TestAStoppedBlueGreenRolloutKeepsItsWayBackFromTheAutoscaler(t *testing.T) {
	p := createPool(t, newBed(t, poolkind.Kapsule), poolkind.Config{Machine: poolkind.Medium, Size: poolkind.AutoscaledFrom(1, 0, 2)})
	train := p.protectedJob(1)

	p.roll(shortDrain+blueGreen).TryApply().ExpectError("was not drained", "train")

	acctest.Equal(t, "bounds of the old pool", p.Pool.Groups()[0].Bounds, poolkind.Bounds{Min: 1, Max: 1})
	p.expectNeverUnder(1, train)
}
