package kubeapi

import (
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
)

// writeLog remembers what a client has written, so that Mirror.Sync knows what to wait for.
type writeLog struct {
	mu      sync.Mutex
	written written
}

type written struct {
	// nodeVersion is the newest resource version of a Node that was marked.
	nodeVersion string
	// The answer to a removal has no resource version, so these name the objects.
	removedPods, removedNodes []removal
}

type removal struct {
	key objectKey
	uid string
}

func (l *writeLog) nodeReached(version string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.written.nodeVersion == "" || isOlder(l.written.nodeVersion, version) {
		l.written.nodeVersion = version
	}
}

func (l *writeLog) nodeRemoved(name, uid string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.written.removedNodes = append(l.written.removedNodes, removal{objectKey{name: name}, uid})
}

func (l *writeLog) podRemoved(pod *workloads.Pod) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.written.removedPods = append(l.written.removedPods, removal{objectKey{pod.Namespace, pod.Name}, pod.UID})
}

// soFar needs no deep copy, since the log only appends.
func (l *writeLog) soFar() written {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.written
}

func (w written) shownBy(s *store) bool {
	podStays := func(removed removal) bool {
		pod, found := s.pods.get(removed.key)
		return found && pod.UID == removed.uid && !pod.Terminating()
	}
	nodeStays := func(removed removal) bool {
		node, found := s.nodes.get(removed.key)
		return found && node.UID == removed.uid
	}
	return !isOlder(s.nodes.version(), w.nodeVersion) && !slices.ContainsFunc(w.removedPods, podStays) && !slices.ContainsFunc(w.removedNodes, nodeStays)
}

// isOlder compares two resource versions of one collection. It is false if either is empty.
func isOlder(version, other string) bool {
	order, err := resourceversion.CompareResourceVersion(version, other)
	return err == nil && order < 0
}
