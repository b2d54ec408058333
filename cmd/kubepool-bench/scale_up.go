package main

import (
	"context"
	"fmt"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

const scaleUpLimitCPUSeconds = 5

// unplaceable is a scenario of a scale-up plan whose workloads fit on no type.
type unplaceable struct {
	Workloads   int  `json:"workloads"`
	MaxLeftOver *int `json:"max_left_over,omitempty"`
}

func (unplaceable) files(*provider) []string { return []string{"kubepool-scale-up.tf"} }

func (s unplaceable) prepare(*sim.Sim, *provider) (scenario, error) { return s, nil }

// check leaves the data source's result to the configuration's postcondition, which every plan evaluates.
func (unplaceable) check(inventory core.Items) error {
	if made := inventory.Created(); len(made) > 0 {
		return fmt.Errorf("a scale-up plan made %s %q", made[0].Kind, made[0].Name)
	}
	return nil
}

func planScaleUp(ctx context.Context, b *bench, s *section) error {
	plan := func(work string, workloads unplaceable) *planCase {
		return &planCase{work: "scale-up plan on all types, " + work, provider: b.ours, scenario: workloads}
	}
	var (
		uncapped = plan("1,000 workloads", unplaceable{Workloads: 1000})
		small    = plan("100 workloads, `max_left_over = 10`", unplaceable{Workloads: 100, MaxLeftOver: new(10)})
		large    = plan("1,000 workloads, `max_left_over = 10`", unplaceable{Workloads: 1000, MaxLeftOver: new(10)})
	)
	if err := b.measurePlans(ctx, s, uncapped, small, large); err != nil {
		return err
	}
	for _, c := range []*planCase{uncapped, small, large} {
		s.atMost(c.work+": CPU seconds", c.runs.median(cpuSeconds), scaleUpLimitCPUSeconds)
	}
	s.tenfold("scale-up plan of 1,000 workloads", small.runs, large.runs)
	return nil
}
