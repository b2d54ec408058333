package kubetest

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
)

// OperatorKind is the custom kind that owns an operator's pods. Like many, it has no scale subresource,
// so a disruption budget on its pods works only with a whole number as minAvailable.
var OperatorKind = schema.GroupVersionKind{Group: "operator.kubepool.invalid", Version: "v1", Kind: "Ensemble"}

const operatorDefinition = `{
	"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
	"metadata": {"name": "ensembles.operator.kubepool.invalid"},
	"spec": {
		"group": "operator.kubepool.invalid", "scope": "Namespaced", "names": {"kind": "Ensemble", "plural": "ensembles"},
		"versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}}]
	}
}`

const operatorInterval = 50 * time.Millisecond

// operator keeps the pods name-0, name-1 and so on. It makes each again once it is gone, whatever the others' health.
type operator struct {
	cluster  *FullCluster
	owner    metav1.OwnerReference
	template corev1.PodTemplateSpec
	replicas atomic.Int64
}

// AddOperated creates an object of OperatorKind, and runs an operator for its pods until the test ends.
func (c *FullCluster) AddOperated(name string, replicas int, cpu string, options ...func(*corev1.PodTemplateSpec)) *Workload {
	c.t.Helper()
	o := &operator{cluster: c, owner: c.addOwner(name), template: PodTemplate(name, cpu)}
	for _, option := range options {
		option(&o.template)
	}
	o.replicas.Store(int64(replicas))
	ctx, stop := context.WithCancel(c.ctx)
	var running sync.WaitGroup
	running.Go(func() { wait.UntilWithContext(ctx, o.reconcile, operatorInterval) })
	c.t.Cleanup(func() {
		stop()
		running.Wait()
	})
	return &Workload{Name: name, cluster: c, operator: o}
}

func (c *FullCluster) addOwner(name string) metav1.OwnerReference {
	c.t.Helper()
	post := func(path string, body []byte) ([]byte, error) {
		request := c.Client.Discovery().RESTClient().Post().AbsPath(path).Body(body)
		result := request.SetHeader("Content-Type", "application/json").SetHeader("Accept", "application/json").Do(c.ctx)
		answer, _ := result.Raw()
		return answer, result.Error()
	}
	_, err := post("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", []byte(operatorDefinition))
	c.must(ignoreExists(err))

	owner := metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: name}}
	owner.SetGroupVersionKind(OperatorKind)
	body, err := json.Marshal(owner)
	c.must(err)
	// The API server serves a new kind only after a moment.
	c.Eventually(func(context.Context) error {
		created, err := post(fmt.Sprintf("/apis/%s/namespaces/%s/ensembles", OperatorKind.GroupVersion(), c.Namespace), body)
		if err != nil {
			return err
		}
		return json.Unmarshal(created, &owner)
	})
	return *metav1.NewControllerRef(&owner, OperatorKind)
}

// reconcile ignores errors, such as a webhook's refusal, because the next pass tries again.
func (o *operator) reconcile(ctx context.Context) {
	pods := o.cluster.Client.CoreV1().Pods(o.cluster.Namespace)
	unclaimed := o.existingPods()
	for i := range o.replicas.Load() {
		name := fmt.Sprintf("%s-%d", o.owner.Name, i)
		if !unclaimed[name] {
			pod := &corev1.Pod{ObjectMeta: o.template.ObjectMeta, Spec: o.template.Spec}
			pod.Name, pod.OwnerReferences = name, []metav1.OwnerReference{o.owner}
			_, _ = pods.Create(ctx, pod, metav1.CreateOptions{})
		}
		delete(unclaimed, name)
	}
	for name := range unclaimed {
		_ = pods.Delete(ctx, name, metav1.DeleteOptions{})
	}
}

// existingPods reads the cluster's watch, so that an idle operator sends no request.
func (o *operator) existingPods() map[string]bool {
	watcher := o.cluster.watcher
	watcher.mu.Lock()
	defer watcher.mu.Unlock()
	names := map[string]bool{}
	for _, pod := range watcher.history.pods {
		if pod.workload == o.owner.Name {
			names[pod.name] = true
		}
	}
	return names
}
