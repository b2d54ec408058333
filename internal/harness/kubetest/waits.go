package kubetest

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Eventually repeats check until it passes. If it never does, the test fails with its last error.
func (c *FullCluster) Eventually(check func(context.Context) error) {
	c.t.Helper()
	c.must(c.server.await(check))
}

// Nodes lists the cluster's Nodes, by name.
func (c *FullCluster) Nodes() []corev1.Node {
	c.t.Helper()
	list, err := c.Client.CoreV1().Nodes().List(c.ctx, metav1.ListOptions{})
	c.must(err)
	return list.Items
}

// Zones lists the zones that have a Node, in order.
func (c *FullCluster) Zones() []string {
	c.t.Helper()
	var zones []string
	for _, node := range c.Nodes() {
		zones = append(zones, node.Labels[corev1.LabelTopologyZone])
	}
	slices.Sort(zones)
	return slices.Compact(zones)
}

// WaitForNodes waits until there are exactly so many Nodes, and the node controller has seen that they are all Ready.
func (c *FullCluster) WaitForNodes(count int) []corev1.Node {
	c.t.Helper()
	var nodes []corev1.Node
	c.Eventually(func(context.Context) error {
		nodes = c.Nodes()
		if len(nodes) != count {
			return fmt.Errorf("there are %d Nodes, want %d", len(nodes), count)
		}
		for _, node := range nodes {
			for _, taint := range node.Spec.Taints {
				if taint.Key == corev1.TaintNodeNotReady || taint.Key == corev1.TaintNodeUnreachable {
					return fmt.Errorf("%s has the taint %s", node.Name, taint.Key)
				}
			}
		}
		return nil
	})
	return nodes
}
