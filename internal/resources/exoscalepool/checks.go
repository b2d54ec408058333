package exoscalepool

import (
	"cmp"
	"context"
	"slices"

	"github.com/kubepool/terraform-provider-kubepool/internal/exoscale"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/kube"
	"github.com/kubepool/terraform-provider-kubepool/internal/tfglue/values"
)

func (p *planning) access(ctx context.Context) kube.Access {
	return kube.Parse(ctx, p.config.base().Kubernetes).Or(p.Kubernetes)
}

func (p *planning) checkAccess(ctx context.Context, replaced, change int) {
	switch access := p.access(ctx); {
	case access.Given || p.spec.Policy.CloudOnly:
	case !p.nodepool:
		p.WithoutKubernetes(p.state.ref().Describe(p.spec.Name), replaced, change)
	case change < 0:
		p.Report(problem.Warnf("", "The drain depends on a kubeconfig from SKS",
			"If SKS refuses this key one, the nodes go with no drain. "+
				"To make the drain certain, set `kubernetes` here or on the provider."))
	}
}

func (p *planning) checkDrainOnDestroy(ctx context.Context) {
	if p.plan.base().DrainOnDestroy.ValueBool() && (p.spec.Policy.CloudOnly || !p.nodepool && !p.access(ctx).Given) {
		p.Report(problem.Warnf("drain_on_destroy", "A destroy will not drain",
			"A drain needs `kubernetes` here or on the provider, and no rollout.cloud_only."))
	}
}

func (p *planning) checkChoices() {
	if p.nodepool {
		p.Report(exoscale.CheckNodepoolChoices(p.layout, p.spec)...)
	}
}

// checkEmptyAdoption keeps the default of min_size from buying a machine in the plan that takes a pool over.
func (p *planning) checkEmptyAdoption() {
	if !p.history.Adopted || p.layout.Count > 0 || !p.spec.Size.Autoscaling || !p.config.base().MinSize.IsNull() {
		return
	}
	p.Report(problem.Errorf("min_size", "Adopting the empty pool would add a machine",
		"The %s is empty, and min_size defaults to 1. cluster-autoscaler cannot grow an empty Exoscale pool, so min_size cannot be 0. "+
			"To keep the pool empty, set autoscaling = false and size = 0. To start one machine, write min_size = 1.",
		p.state.ref().Describe(p.state.base().Name.ValueString())))
}

// checkDefaultGroup explains a plan that looks as if it detached the cluster's default security group.
func (p *planning) checkDefaultGroup(ctx context.Context) {
	group := p.layout.DefaultGroup
	unlisted := slices.Contains(ids(p.state.base().SecurityGroups), group) && !slices.Contains(p.spec.SecurityGroups, group)
	if unlisted && values.Known(ctx, p.config.base().SecurityGroups) {
		p.Report(problem.Warnf("security_group_ids", "The cluster's default security group stays attached",
			"This plan takes %s out of security_group_ids, but not off the nodes, which need it to reach each other.", group))
	}
}

func (p *planning) checkPoolState() {
	state := p.state.base()
	if slices.Contains([]string{"error", "degraded", "suspended"}, state.State.ValueString()) {
		p.Report(problem.Warnf("", "The pool is not healthy",
			"Exoscale reports the %s as %s, so a change to it may fail. Check its members and the organization's quotas.",
			p.state.ref().Describe(state.Name.ValueString()), state.State))
	}
}

func (p *planning) checksCatalog() bool {
	return p.client != nil && p.zone != "" && !p.SkipCatalogChecks
}

// checkMachine asks the catalog about the configured machine. unsetDiskGiB is the disk that an unset disk_size means.
func (p *planning) checkMachine(ctx context.Context, unsetDiskGiB int64) ([]problem.Problem, error) {
	if !p.checksCatalog() {
		return nil, nil
	}
	machine := p.spec.Machine
	if !p.config.base().DiskSize.IsUnknown() {
		machine.DiskGiB = cmp.Or(machine.DiskGiB, unsetDiskGiB)
	}
	return p.client.CheckMachine(ctx, p.zone, machine)
}

// checkNewPool reports whether a new pool would pass its checks, and warns of the reasons if not.
func (p *planning) checkNewPool(ctx context.Context, note string) (passes bool) {
	problems, err := p.checkMachine(ctx, exoscale.DefaultDiskGiB)
	if p.nodepool {
		problems = append(problems, exoscale.CheckNodepoolChoices(exoscale.Layout{}, p.spec)...)
	}
	p.warnOnly(note, func() { p.Checked(problems, err) })
	return len(problems) == 0 && err == nil
}

// checkCeiling warns if the quota has no room for the pool to grow from the members it has to a new ceiling.
func (p *planning) checkCeiling(ctx context.Context, have int) {
	ceiling, attribute := p.Ceiling(ctx)
	if p.checksCatalog() {
		p.Checked(p.client.CheckQuota(ctx, p.zone, ceiling-have, attribute, "lower "+attribute))
	}
}

// checkSurge warns if the quota has no room for a rollout's extra members.
func (p *planning) checkSurge(ctx context.Context, outdated int) {
	surge, _ := p.spec.Policy.Limits(p.layout.Count)
	if p.checksCatalog() {
		p.Checked(p.client.CheckQuota(ctx, p.zone, min(surge, outdated), "", "set rollout.max_surge = 0 and rollout.max_unavailable = 1"))
	}
}
