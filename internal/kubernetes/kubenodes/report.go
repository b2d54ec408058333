package kubenodes

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubeapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
)

// report collects what an operation has to tell that is no error. Drains write to it at the same time.
type report struct {
	mu       sync.Mutex
	warnings []problem.Problem
	missing  []kubeapi.Verb
}

// Warn adds a warning to the result of the operation, once.
func (c *Cluster) Warn(warning problem.Problem) {
	c.report.mu.Lock()
	defer c.report.mu.Unlock()
	warning.Warning = true
	if !slices.Contains(c.report.warnings, warning) {
		c.report.warnings = append(c.report.warnings, warning)
	}
}

func (c *Cluster) skip(verb kubeapi.Verb) {
	c.report.mu.Lock()
	defer c.report.mu.Unlock()
	if !slices.Contains(c.report.missing, verb) {
		c.report.missing = append(c.report.missing, verb)
	}
}

// skipIfForbidden turns the error of a missing verb into a warning.
func (c *Cluster) skipIfForbidden(err error, verb kubeapi.Verb) error {
	if kubeapi.IsForbidden(err) {
		c.skip(verb)
		return nil
	}
	return err
}

// Warnings returns what the operation has to tell. The Cluster may be nil.
func (c *Cluster) Warnings() []problem.Problem {
	if c == nil {
		return nil
	}
	c.report.mu.Lock()
	defer c.report.mu.Unlock()
	warnings := slices.Clone(c.report.warnings)
	if len(c.report.missing) == 0 {
		return warnings
	}
	var verbs strings.Builder
	for _, verb := range slices.Sorted(slices.Values(c.report.missing)) {
		fmt.Fprintf(&verbs, "\n  - %s.", verb)
	}
	return append(warnings, problem.Warnf("", "Some checks of the pods of "+c.what+" are skipped",
		"The Kubernetes credential may not:%s\n\nAdd these verbs to its ClusterRole.", &verbs))
}

// WarnOfCloudDrain says that the cloud drains by itself because access was denied. Under cloud_only it says nothing.
func (c *Cluster) WarnOfCloudDrain() {
	if !c.CloudDrains || c.cloudOnly {
		return
	}
	c.Warn(problem.Warnf("", "The pods of "+c.what+" are not checked",
		"There is no access to Kubernetes: %s. Kapsule drains the nodes by itself, and removes one whose drain lasts longer than "+
			"rollout.drain_timeout. Nothing checks that pods fit on the new nodes, or become ready there.\n\n"+
			"Set `kubernetes` on the pool to give access, or rollout.cloud_only = true to accept this.", c.denied))
}
