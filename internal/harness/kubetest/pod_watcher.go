package kubetest

import (
	"context"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"
)

// podWatcher passes every change to the test's pods, and to the Nodes, on to a history.
type podWatcher struct {
	cluster *Cluster

	mu          sync.Mutex
	history     *podHistory
	pods, nodes progress
	changed     chan struct{}
}

// progress is how far one watch has got, in resource versions.
type progress struct {
	latest   int
	existing map[types.UID]int
}

func watchPods(c *Cluster) *podWatcher {
	c.t.Helper()
	w := &podWatcher{cluster: c, history: newPodHistory(), changed: make(chan struct{})}
	w.pods.existing, w.nodes.existing = map[types.UID]int{}, map[types.UID]int{}
	factory := informers.NewSharedInformerFactoryWithOptions(c.Client, 0, informers.WithNamespace(c.Namespace))
	for _, informer := range []cache.SharedIndexInformer{factory.Core().V1().Pods().Informer(), factory.Core().V1().Nodes().Informer()} {
		_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
			AddFunc:    func(object any) { w.record(object, false) },
			UpdateFunc: func(_, object any) { w.record(object, false) },
			DeleteFunc: func(object any) { w.record(object, true) },
		})
		c.must(err)
	}
	ctx, stop := context.WithCancel(c.ctx)
	c.t.Cleanup(func() {
		stop()
		factory.Shutdown()
	})
	factory.Start(ctx.Done())
	factory.WaitForCacheSync(ctx.Done())
	return w
}

func (w *podWatcher) record(object any, deleted bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch object := object.(type) {
	case *corev1.Pod:
		w.history.record(object, deleted)
		w.pods.advance(&object.ObjectMeta, deleted)
	case *corev1.Node:
		w.history.balancers.recordNode(object, deleted)
		w.nodes.advance(&object.ObjectMeta, deleted)
	default:
		w.cluster.t.Errorf("kubetest: a watch was interrupted, so the history of the pods is incomplete")
	}
	close(w.changed)
	w.changed = make(chan struct{})
}

func (p *progress) advance(object *metav1.ObjectMeta, deleted bool) {
	p.latest = max(p.latest, versionOf(object))
	p.existing[object.UID] = versionOf(object)
	if deleted {
		delete(p.existing, object.UID)
	}
}

func versionOf(object metav1.Common) int {
	version, _ := strconv.Atoi(object.GetResourceVersion()) // With etcd it is always a number.
	return version
}

// waitUntil calls done under the lock after each change, and reports whether it held in time.
func (w *podWatcher) waitUntil(done func() bool) bool {
	deadline := time.After(patience)
	for {
		w.mu.Lock()
		finished, changed := done(), w.changed
		w.mu.Unlock()
		if finished {
			return true
		}
		select {
		case <-changed:
		case <-deadline:
			return false
		}
	}
}

// read calls f once the history holds all that had happened to the pods before the call.
func (w *podWatcher) read(f func(*podHistory)) {
	w.cluster.t.Helper()
	w.readUpTo(w.catchUpWithPods(), f)
}

// readWithNodes is read for a history that holds the Nodes' changes too.
func (w *podWatcher) readWithNodes(f func(*podHistory)) {
	c := w.cluster
	c.t.Helper()
	version := w.catchUpWithPods()
	list, err := c.Client.CoreV1().Nodes().List(c.ctx, metav1.ListOptions{})
	if c.ok(err) {
		listed := map[types.UID]int{}
		for _, node := range list.Items {
			listed[node.UID] = versionOf(&node)
		}
		w.catchUp(&w.nodes, listed, versionOf(list))
	}
	w.readUpTo(version, f)
}

func (w *podWatcher) readUpTo(version int, f func(*podHistory)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.history.completeUpTo = version
	f(w.history)
}

// catchUpWithPods returns the resource version that it has caught up with.
func (w *podWatcher) catchUpWithPods() int {
	c := w.cluster
	c.t.Helper()
	list, err := c.Client.CoreV1().Pods(c.Namespace).List(c.ctx, metav1.ListOptions{})
	if !c.ok(err) {
		return 0
	}
	listed := map[types.UID]int{}
	for _, pod := range list.Items {
		listed[pod.UID] = versionOf(&pod)
	}
	w.catchUp(&w.pods, listed, versionOf(list))
	return versionOf(list)
}

func (w *podWatcher) catchUp(watch *progress, listed map[types.UID]int, listVersion int) {
	w.cluster.t.Helper()
	if !w.waitUntil(func() bool { return watch.hasReached(listed, listVersion) }) {
		w.cluster.t.Errorf("kubetest: a watch has fallen behind")
	}
}

// hasReached reports whether the watch has seen every change that a list shows, deletions included.
func (p *progress) hasReached(listed map[types.UID]int, listVersion int) bool {
	for _, version := range listed {
		if version > p.latest {
			return false
		}
	}
	for uid, version := range p.existing {
		_, isListed := listed[uid]
		if !isListed && version <= listVersion {
			return false
		}
	}
	return true
}
