package kubeapi

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
)

// A mark is written in the same patch as the change that it records, so even
// after a crash we undo our own changes and no one else's.
const (
	cordonMark = "kubepool-cordoned"
	// exclusionMark goes with the label that takes a Node out of load balancers.
	exclusionMark = "kubepool-excluded"
	// drainedMark is on a Node that a blue-green rollout has emptied, and keeps.
	drainedMark = "kubepool-drained"
	// expectedMark holds the workloads that the health gate is waiting for, as JSON.
	expectedMark = "kubepool-expected"
	// shieldMark holds the value of scaleDownDisabled to put back, or nothing.
	shieldMark        = "kubepool-shielded"
	scaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
)

// Cordon stops new pods from being scheduled on the Node. A cordon that is already there stays
// its owner's. Like every method that marks a Node, it can be repeated, and does nothing if the Node is absent.
func (c *Client) Cordon(ctx context.Context, name string) error {
	return c.edit(ctx, "cordoning", name, cordon)
}

func cordon(node *corev1.Node, patch *nodePatch) {
	if !node.Spec.Unschedulable {
		patch.Spec.Unschedulable = new(true)
		patch.Metadata.Annotations[cordonMark] = new("true")
	}
}

// Uncordon undoes Cordon and Withdraw, and leaves the taint of MarkOutdated.
func (c *Client) Uncordon(ctx context.Context, name string) error {
	return c.edit(ctx, "uncordoning", name, uncordon)
}

func uncordon(node *corev1.Node, patch *nodePatch) {
	if metav1.HasAnnotation(node.ObjectMeta, cordonMark) {
		patch.Spec.Unschedulable = new(false)
		patch.Metadata.Annotations[cordonMark] = nil
	}
	if metav1.HasAnnotation(node.ObjectMeta, exclusionMark) {
		patch.Metadata.Labels = map[string]*string{corev1.LabelNodeExcludeBalancers: nil}
		patch.Metadata.Annotations[exclusionMark] = nil
	}
}

// Withdraw takes the Node out of external load balancers, and cordons it.
func (c *Client) Withdraw(ctx context.Context, name string) error {
	return c.edit(ctx, "cordoning", name, func(node *corev1.Node, patch *nodePatch) {
		if !metav1.HasLabel(node.ObjectMeta, corev1.LabelNodeExcludeBalancers) {
			patch.Metadata.Labels = map[string]*string{corev1.LabelNodeExcludeBalancers: new("true")}
			patch.Metadata.Annotations[exclusionMark] = new("true")
		}
		cordon(node, patch)
	})
}

// MarkOutdated makes the scheduler prefer any other Node.
func (c *Client) MarkOutdated(ctx context.Context, name string) error {
	return c.edit(ctx, "tainting", name, func(node *corev1.Node, patch *nodePatch) {
		if !slices.ContainsFunc(node.Spec.Taints, isOurTaint) {
			taint := corev1.Taint{Key: workloads.OutdatedTaint, Value: "true", Effect: corev1.TaintEffectPreferNoSchedule}
			patch.Spec.Taints = new(append(node.Spec.Taints, taint))
		}
	})
}

func isOurTaint(taint corev1.Taint) bool { return taint.Key == workloads.OutdatedTaint }

// MarkDrained records that the pods of a cordoned Node are ready elsewhere.
func (c *Client) MarkDrained(ctx context.Context, name string) error {
	return c.edit(ctx, "annotating", name, func(_ *corev1.Node, patch *nodePatch) {
		patch.Metadata.Annotations[drainedMark] = new("true")
	})
}

// Reopen undoes Cordon, Withdraw, MarkOutdated and MarkDrained.
func (c *Client) Reopen(ctx context.Context, name string) error {
	return c.edit(ctx, "uncordoning", name, func(node *corev1.Node, patch *nodePatch) {
		uncordon(node, patch)
		if metav1.HasAnnotation(node.ObjectMeta, drainedMark) {
			patch.Metadata.Annotations[drainedMark] = nil
		}
		if slices.ContainsFunc(node.Spec.Taints, isOurTaint) {
			patch.Spec.Taints = new(slices.DeleteFunc(node.Spec.Taints, isOurTaint))
		}
	})
}

// ExpectPods stores what the health gate waits for on the Node, where a later apply finds it. An empty list erases the record.
func (c *Client) ExpectPods(ctx context.Context, name string, expected []workloads.Expectation) error {
	record, err := json.Marshal(expected)
	if err != nil {
		return err
	}
	return c.edit(ctx, "annotating", name, func(node *corev1.Node, patch *nodePatch) {
		switch {
		case len(expected) > 0:
			patch.Metadata.Annotations[expectedMark] = new(string(record))
		case metav1.HasAnnotation(node.ObjectMeta, expectedMark):
			patch.Metadata.Annotations[expectedMark] = nil
		}
	})
}

// Shield keeps cluster-autoscaler from removing the Node.
func (c *Client) Shield(ctx context.Context, name string) error {
	return c.edit(ctx, "shielding", name, func(node *corev1.Node, patch *nodePatch) {
		if !isShielded(node) {
			patch.Metadata.Annotations[shieldMark] = new(node.Annotations[scaleDownDisabled])
			patch.Metadata.Annotations[scaleDownDisabled] = new("true")
		}
	})
}

// Unshield undoes Shield.
func (c *Client) Unshield(ctx context.Context, name string) error {
	return c.edit(ctx, "unshielding", name, func(node *corev1.Node, patch *nodePatch) {
		earlier, ours := node.Annotations[shieldMark]
		if !ours {
			return
		}
		patch.Metadata.Annotations[shieldMark] = nil
		switch {
		case !isShielded(node): // Someone has changed it since.
		case earlier == "":
			patch.Metadata.Annotations[scaleDownDisabled] = nil
		default:
			patch.Metadata.Annotations[scaleDownDisabled] = &earlier
		}
	})
}

func isShielded(node *corev1.Node) bool { return node.Annotations[scaleDownDisabled] == "true" }

// nodePatch is a JSON merge patch, in which a nil annotation or label is a removal.
type nodePatch struct {
	Metadata struct {
		// ResourceVersion makes the patch fail if the Node has changed since it was read.
		ResourceVersion string             `json:"resourceVersion"`
		Annotations     map[string]*string `json:"annotations"`
		Labels          map[string]*string `json:"labels,omitempty"`
	} `json:"metadata"`
	Spec struct {
		Unschedulable *bool           `json:"unschedulable,omitempty"`
		Taints        *[]corev1.Taint `json:"taints,omitempty"`
	} `json:"spec"`
}

// edit applies the patch that decide fills in, if it touches a mark.
func (c *Client) edit(ctx context.Context, doing, name string, decide func(*corev1.Node, *nodePatch)) error {
	for {
		node, err := c.editOnce(ctx, name, decide)
		switch {
		case err == nil:
			c.writes.nodeReached(node.ResourceVersion)
			return nil
		case isGone(err):
			return nil
		case apierrors.IsConflict(err):
			err = cloudapi.Sleep(ctx, c.pollInterval/10)
		}
		if err != nil {
			return fmt.Errorf("%s Node %s: %w", doing, name, err)
		}
	}
}

func (c *Client) editOnce(ctx context.Context, name string, decide func(*corev1.Node, *nodePatch)) (*corev1.Node, error) {
	node := &corev1.Node{}
	if err := c.do(ctx, onNode(c.rest.Get(), name), node); err != nil {
		return nil, err
	}
	var patch nodePatch
	patch.Metadata.ResourceVersion = node.ResourceVersion
	patch.Metadata.Annotations = map[string]*string{}
	decide(node, &patch)
	if len(patch.Metadata.Annotations) == 0 && patch.Spec.Taints == nil {
		return node, nil
	}
	body, err := json.Marshal(patch)
	if err != nil {
		return nil, err
	}
	patched := &corev1.Node{}
	return patched, c.do(ctx, onNode(c.rest.Patch(types.MergePatchType), name).Param("fieldManager", fieldManager).Body(body), patched)
}
