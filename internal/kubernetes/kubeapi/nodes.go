package kubeapi

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
)

// Node is what a rollout needs to know of a Kubernetes Node.
type Node struct {
	workloads.Node
	UID, ProviderID string
	// Version is the kubelet's, like "v1.35.4".
	Version string
	// ReadySince is when Ready last changed.
	ReadySince time.Time
	// These say that Reopen, Unshield and ExpectPods have something to undo.
	CordonedByUs, ShieldedByUs bool
	Expected                   []workloads.Expectation
	// Drained is set by MarkDrained, for as long as the Node stays cordoned.
	Drained bool
	// Hold is the reason in its HoldAnnotation, or empty if it has none.
	Hold string
}

// HoldAnnotation on a Node stops the work on its pool, and on the namespace kube-system that on every pool.
const HoldAnnotation = "kubepool-hold"

func holdOf(meta *metav1.ObjectMeta) string {
	reason, held := meta.Annotations[HoldAnnotation]
	if !held {
		return ""
	}
	return cmp.Or(reason, "no reason given")
}

// Closed reports a Node that bears our cordon or our taint.
func (n Node) Closed() bool { return n.CordonedByUs || n.Drained || n.Outdated() }

// Nodes lists every Node of the cluster.
func (c *Client) Nodes(ctx context.Context) ([]Node, error) {
	return list(ctx, c, collection{api: coreAPI, resource: "nodes"}, func(page *corev1.NodeList) []Node { return each(page.Items, summarize) })
}

// Probe finds out whether the API server answers, and lets the credential list Nodes.
func (c *Client) Probe(ctx context.Context) error {
	if err := c.do(ctx, c.rest.Get().AbsPath(coreAPI).Resource("nodes").Param("limit", "1"), nil); err != nil {
		return fmt.Errorf("listing nodes in Kubernetes: %w", err)
	}
	return nil
}

func onNode(request *rest.Request, name string) *rest.Request {
	return request.AbsPath(coreAPI).Resource("nodes").Name(name)
}

// DeleteNode removes the Node object. One that is absent is not an error.
func (c *Client) DeleteNode(ctx context.Context, name string) error {
	var answer metav1.Status
	if err := c.do(ctx, onNode(c.rest.Delete(), name), &answer); err != nil && !isGone(err) {
		return fmt.Errorf("deleting Node %s: %w", name, err)
	}
	// The answer has no details if a finalizer keeps the Node.
	if answer.Details != nil {
		c.writes.nodeRemoved(name, string(answer.Details.UID))
	}
	return nil
}

func summarize(node *corev1.Node) Node {
	summary := Node{
		Node: workloads.Node{
			Name: node.Name, Labels: node.Labels, Taints: node.Spec.Taints,
			Capacity: workloads.ResourcesOf(node.Status.Capacity), Allocatable: workloads.ResourcesOf(node.Status.Allocatable),
			Ready: readyCondition(node).Status == corev1.ConditionTrue, Cordoned: node.Spec.Unschedulable,
			Protected:      node.Annotations[workloads.DoNotDisrupt] == "true",
			OutOfBalancers: metav1.HasLabel(node.ObjectMeta, corev1.LabelNodeExcludeBalancers),
		},
		Hold:         holdOf(&node.ObjectMeta),
		UID:          string(node.UID),
		ProviderID:   node.Spec.ProviderID,
		Version:      node.Status.NodeInfo.KubeletVersion,
		ReadySince:   readyCondition(node).LastTransitionTime.Time,
		CordonedByUs: metav1.HasAnnotation(node.ObjectMeta, cordonMark) || metav1.HasAnnotation(node.ObjectMeta, exclusionMark),
		Drained:      node.Spec.Unschedulable && metav1.HasAnnotation(node.ObjectMeta, drainedMark),
		ShieldedByUs: isShielded(node) && metav1.HasAnnotation(node.ObjectMeta, shieldMark),
	}
	if json.Unmarshal([]byte(node.Annotations[expectedMark]), &summary.Expected) != nil {
		summary.Expected = nil
	}
	return summary
}

func readyCondition(node *corev1.Node) corev1.NodeCondition {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition
		}
	}
	return corev1.NodeCondition{Status: corev1.ConditionUnknown}
}
