package kubeapi

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflog"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
)

const (
	queuedEvents = 1000
	// flushTime is how long the end of an operation waits for its last Events.
	flushTime       = 2 * time.Second
	maxEventMessage = 1000
)

// Recorder writes Events in order, and in the background. One that cannot be written is dropped.
type Recorder struct {
	queue  chan *corev1.Event
	done   chan struct{}
	cancel context.CancelFunc
}

// Event is what a Recorder writes.
type Event struct {
	Reason, Message string
	Warning         bool
}

// NewRecorder makes no request. Close must follow.
func (c *Client) NewRecorder(ctx context.Context) *Recorder {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	r := &Recorder{queue: make(chan *corev1.Event, queuedEvents), done: make(chan struct{}), cancel: cancel}
	go func() {
		defer close(r.done)
		for event := range r.queue {
			err := c.do(ctx, c.rest.Post().AbsPath(coreAPI).Namespace(event.Namespace).Resource("events").MaxRetries(0).Body(event), nil)
			if err != nil {
				tflog.Debug(ctx, "An Event was not written: "+err.Error())
			}
			if ctx.Err() != nil || IsRefused(err) && event.Namespace == metav1.NamespaceDefault {
				return
			}
		}
	}()
	return r
}

// OnNode uses the Node's name as its UID, as the kubelet does, so that `kubectl describe node` shows the Event.
func (r *Recorder) OnNode(name string, event Event) {
	r.record(corev1.ObjectReference{APIVersion: "v1", Kind: "Node", Name: name, UID: types.UID(name)}, event)
}

// OnPod records an Event in the pod's namespace.
func (r *Recorder) OnPod(pod *workloads.Pod, event Event) {
	r.record(corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: types.UID(pod.UID)}, event)
}

func (r *Recorder) record(about corev1.ObjectReference, event Event) {
	now, kind := metav1.Now(), corev1.EventTypeNormal
	if event.Warning {
		kind = corev1.EventTypeWarning
	}
	select {
	case r.queue <- &corev1.Event{
		// kubectl lists Events by name, so the names begin with the time.
		ObjectMeta:     metav1.ObjectMeta{Namespace: cmp.Or(about.Namespace, metav1.NamespaceDefault), Name: fmt.Sprintf("%s.%x", fieldManager, now.UnixNano())},
		InvolvedObject: about, Type: kind, Reason: event.Reason, Message: fmt.Sprintf("%.*s", maxEventMessage, event.Message),
		Source: corev1.EventSource{Component: fieldManager}, ReportingController: fieldManager, FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}:
	default:
	}
}

// Close gives the Events that are left a moment to be written.
func (r *Recorder) Close() {
	close(r.queue)
	defer r.cancel()
	select {
	case <-r.done:
	case <-time.After(flushTime):
	}
}
