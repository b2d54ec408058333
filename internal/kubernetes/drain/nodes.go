package drain

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// maxNodePages allows ten times the 5,000 Nodes that Kubernetes supports.
const maxNodePages = 50_000 / pageSize

// Node is what a rollout needs to know of a Kubernetes Node.
type Node struct {
	Name       string
	ProviderID string
	Ready      bool
	// ReadySince is when Ready last changed.
	ReadySince time.Time
	Cordoned   bool
	// CordonedByUs and ShieldedByUs say that Uncordon and Unshield have something to undo.
	CordonedByUs bool
	ShieldedByUs bool
}

// Nodes lists every Node of the cluster.
func (c *Client) Nodes(ctx context.Context) ([]Node, error) {
	var nodes []Node
	options := metav1.ListOptions{Limit: pageSize}
	for range maxNodePages {
		page, err := c.kube.CoreV1().Nodes().List(ctx, options)
		if apierrors.IsResourceExpired(err) && options.Continue != "" {
			nodes, options.Continue = nil, ""
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("listing Kubernetes Nodes: %w", err)
		}
		for i := range page.Items {
			nodes = append(nodes, summarize(&page.Items[i]))
		}
		if options.Continue = page.Continue; options.Continue == "" {
			return nodes, nil
		}
	}
	return nil, fmt.Errorf("listing Kubernetes Nodes: the list has not ended after %d pages", maxNodePages)
}

// DeleteNode removes the Node object. One that is absent is not an error.
func (c *Client) DeleteNode(ctx context.Context, name string) error {
	if err := c.kube.CoreV1().Nodes().Delete(ctx, name, metav1.DeleteOptions{}); err != nil && !isGone(err) {
		return fmt.Errorf("deleting Node %s: %w", name, err)
	}
	return nil
}

func summarize(node *corev1.Node) Node {
	return Node{
		Name:         node.Name,
		ProviderID:   node.Spec.ProviderID,
		Ready:        readyCondition(node).Status == corev1.ConditionTrue,
		ReadySince:   readyCondition(node).LastTransitionTime.Time,
		Cordoned:     node.Spec.Unschedulable,
		CordonedByUs: node.Spec.Unschedulable && metav1.HasAnnotation(node.ObjectMeta, cordonMark),
		ShieldedByUs: isShielded(node) && metav1.HasAnnotation(node.ObjectMeta, shieldMark),
	}
}

func readyCondition(node *corev1.Node) corev1.NodeCondition {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition
		}
	}
	return corev1.NodeCondition{Status: corev1.ConditionUnknown}
}
