package drain

import (
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
)

// A mark is written in the same patch as the change that it records, so even
// after a crash we undo our own changes and no one else's.
const (
	cordonMark = "kubepool-cordoned"
	// shieldMark holds the value of scaleDownDisabled to put back, or nothing.
	shieldMark        = "kubepool-shielded"
	scaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
)

// Cordon stops new pods from being scheduled on the Node. A cordon that is
// already there stays its owner's. Like Uncordon, Shield and Unshield, it can
// be repeated, and does nothing if the Node is absent.
func (c *Client) Cordon(ctx context.Context, name string) error {
	_, err := c.cordon(ctx, name)
	return err
}

func (c *Client) cordon(ctx context.Context, name string) (*corev1.Node, error) {
	return c.edit(ctx, "cordoning", name, func(node *corev1.Node, patch *nodePatch) {
		if !node.Spec.Unschedulable {
			patch.Spec.Unschedulable = new(true)
			patch.Metadata.Annotations[cordonMark] = new("true")
		}
	})
}

// Uncordon undoes Cordon.
func (c *Client) Uncordon(ctx context.Context, name string) error {
	_, err := c.edit(ctx, "uncordoning", name, func(node *corev1.Node, patch *nodePatch) {
		if metav1.HasAnnotation(node.ObjectMeta, cordonMark) {
			patch.Spec.Unschedulable = new(false)
			patch.Metadata.Annotations[cordonMark] = nil
		}
	})
	return err
}

// Shield keeps cluster-autoscaler from removing the Node.
func (c *Client) Shield(ctx context.Context, name string) error {
	_, err := c.edit(ctx, "shielding", name, func(node *corev1.Node, patch *nodePatch) {
		if !isShielded(node) {
			patch.Metadata.Annotations[shieldMark] = new(node.Annotations[scaleDownDisabled])
			patch.Metadata.Annotations[scaleDownDisabled] = new("true")
		}
	})
	return err
}

// Unshield undoes Shield.
func (c *Client) Unshield(ctx context.Context, name string) error {
	_, err := c.edit(ctx, "unshielding", name, func(node *corev1.Node, patch *nodePatch) {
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
	return err
}

func isShielded(node *corev1.Node) bool { return node.Annotations[scaleDownDisabled] == "true" }

// nodePatch is a JSON merge patch, in which a nil annotation is a removal.
type nodePatch struct {
	Metadata struct {
		// ResourceVersion makes the patch fail if the Node has changed since it was read.
		ResourceVersion string             `json:"resourceVersion"`
		Annotations     map[string]*string `json:"annotations"`
	} `json:"metadata"`
	Spec struct {
		Unschedulable *bool `json:"unschedulable,omitempty"`
	} `json:"spec"`
}

// edit applies the patch that decide fills in, if it touches a mark. It returns the Node, or nil if absent.
func (c *Client) edit(ctx context.Context, doing, name string, decide func(*corev1.Node, *nodePatch)) (*corev1.Node, error) {
	for {
		node, err := c.editOnce(ctx, name, decide)
		switch {
		case err == nil:
			return node, nil
		case isGone(err):
			return nil, nil
		case apierrors.IsConflict(err):
			err = cloudapi.Sleep(ctx, c.pollInterval/10)
		}
		if err != nil {
			return nil, fmt.Errorf("%s Node %s: %w", doing, name, err)
		}
	}
}

func (c *Client) editOnce(ctx context.Context, name string, decide func(*corev1.Node, *nodePatch)) (*corev1.Node, error) {
	node, err := c.kube.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	var patch nodePatch
	patch.Metadata.ResourceVersion = node.ResourceVersion
	patch.Metadata.Annotations = map[string]*string{}
	if decide(node, &patch); len(patch.Metadata.Annotations) == 0 {
		return node, nil
	}
	body, err := json.Marshal(patch)
	if err != nil {
		return nil, err
	}
	return c.kube.CoreV1().Nodes().Patch(ctx, name, types.MergePatchType, body, metav1.PatchOptions{FieldManager: "kubepool"})
}
