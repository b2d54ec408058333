package kubetest

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"
)

// podWatcher passes every change to the test's pods on to a history.
type podWatcher struct {
	cluster *Cluster

	mu      sync.Mutex
	history *podHistory
	// version is the resource version of the latest change.
	version int
	changed chan struct{}
}

func watchPods(c *Cluster) *podWatcher {
	c.t.Helper()
	w := &podWatcher{cluster: c, history: newPodHistory(), changed: make(chan struct{})}
	factory := informers.NewSharedInformerFactoryWithOptions(c.Client, 0, informers.WithNamespace(c.Namespace))
	_, err := factory.Core().V1().Pods().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { w.record(object, false) },
		UpdateFunc: func(_, object any) { w.record(object, false) },
		DeleteFunc: func(object any) { w.record(object, true) },
	})
	c.must(err)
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
	pod, ok := object.(*corev1.Pod)
	if !ok {
		w.cluster.t.Errorf("kubetest: the watch of pods was interrupted, so its history is incomplete")
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.history.record(pod, deleted)
	w.version = max(w.version, versionOf(pod))
	close(w.changed)
	w.changed = make(chan struct{})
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

// read calls f once the history holds all that had happened before the call.
func (w *podWatcher) read(f func(*podHistory)) {
	c := w.cluster
	c.t.Helper()
	list, err := c.Client.CoreV1().Pods(c.Namespace).List(c.ctx, metav1.ListOptions{})
	if !c.ok(err) {
		return
	}
	if !w.waitUntil(func() bool { return w.hasCaughtUpWith(list) }) {
		c.t.Errorf("kubetest: the watch of pods has fallen behind")
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	f(w.history)
}

func (w *podWatcher) hasCaughtUpWith(list *corev1.PodList) bool {
	if slices.ContainsFunc(list.Items, func(pod corev1.Pod) bool { return versionOf(&pod) > w.version }) {
		return false
	}
	for uid, known := range w.history.pods {
		listed := slices.ContainsFunc(list.Items, func(pod corev1.Pod) bool { return pod.UID == uid })
		if !listed && known.version <= versionOf(list) {
			return false
		}
	}
	return true
}
