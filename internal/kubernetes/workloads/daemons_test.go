package workloads_test

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubemeta"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
)

// agents holds only the DaemonSet agent.
func agents(spec corev1.PodSpec) []workloads.Daemon {
	return []workloads.Daemon{workloads.DaemonOf(&appsv1.DaemonSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "agent"},
		Spec:       appsv1.DaemonSetSpec{Template: corev1.PodTemplateSpec{Spec: spec}},
	})}
}

func TestWhichDaemonANewNodeWaitsFor(t *testing.T) {
	const missing, crashing = "DaemonSet default/agent has no pod on Node n", "the pod of DaemonSet default/agent on Node n is not ready (CrashLoopBackOff)"
	everywhere := agents(corev1.PodSpec{})
	agent := func(edits ...podEdit) pods { return pods{pod("agent-1", "n", 1, append(edits, daemon)...)} }
	with := func(taint string) workloads.Node { return node("n", tainted(taint, corev1.TaintEffectNoSchedule)) }
	for name, c := range map[string]struct {
		node    workloads.Node
		pods    pods
		daemons []workloads.Daemon
		want    string
	}{
		"a ready pod":                    {node("n"), agent(), everywhere, ""},
		"no pod":                         {node("n"), nil, everywhere, missing},
		"a terminating pod":              {node("n"), agent(terminating), everywhere, missing},
		"an unready pod":                 {node("n"), agent(unready), everywhere, crashing},
		"the same with no list":          {node("n"), agent(unready), nil, crashing},
		"an unready pod of a Deployment": {node("n"), pods{pod("web-1", "n", 1, unready)}, nil, ""},
		"one for other labels":           {node("n"), nil, agents(corev1.PodSpec{NodeSelector: map[string]string{"gpu": "true"}}), ""},
		"one for another Node":           {node("n"), nil, agents(corev1.PodSpec{NodeName: "other"}), ""},
		"one that a taint keeps away":    {with("gpu"), nil, everywhere, ""},
		"a Node under pressure":          {with(corev1.TaintNodeMemoryPressure), nil, everywhere, missing},
		"a Node with no network":         {with(corev1.TaintNodeNetworkUnavailable), nil, everywhere, ""},
		"the same on the host's network": {with(corev1.TaintNodeNetworkUnavailable), nil, agents(corev1.PodSpec{HostNetwork: true}), missing},
	} {
		equal(t, name, workloads.AwaitedDaemon(c.node, c.pods, c.daemons, nil), c.want)
		excused := map[workloads.Workload]bool{everywhere[0].Workload: true}
		equal(t, name+", excused", workloads.AwaitedDaemon(c.node, c.pods, c.daemons, excused), "")
	}
}

func TestWhichDaemonsWereBrokenAlready(t *testing.T) {
	everywhere := agents(corev1.PodSpec{})
	works, crashes := pod("agent-1", "a", 1, daemon), pod("agent-2", "b", 1, daemon, unready)
	for name, c := range map[string]struct {
		node    workloads.Node
		pods    pods
		daemons []workloads.Daemon
		want    bool
	}{
		"it works on the first Node":     {node("a"), pods{works, crashes}, everywhere, false},
		"it works on the last Node":      {node("a"), pods{crashes, works}, everywhere, false},
		"it crashes":                     {node("b"), pods{crashes}, nil, true},
		"it works only on another pool":  {node("b"), pods{crashes, pod("agent-3", "other", 1, daemon)}, everywhere, true},
		"it crashes only on a new Node":  {node("new"), pods{pod("agent-3", "new", 1, daemon, unready)}, everywhere, false},
		"it makes no pods":               {node("a"), nil, everywhere, true},
		"the same on a cordoned Node":    {node("a", cordoned, tainted(corev1.TaintNodeUnschedulable, corev1.TaintEffectNoSchedule)), nil, everywhere, true},
		"it is not meant for these ones": {node("a"), nil, agents(corev1.PodSpec{NodeSelector: map[string]string{"gpu": "true"}}), false},
	} {
		cluster := workloads.Cluster{Nodes: nodes{c.node}, Pods: c.pods}
		equal(t, name, cluster.BrokenDaemons(names("a", "b"), c.daemons)[everywhere[0].Workload], c.want)
	}
}

func TestWhichTaintsANewNodeHasToShed(t *testing.T) {
	own := []kubemeta.Taint{{Key: "warming", Effect: "NoSchedule"}, {Key: "cooling", Effect: "NoExecute"}}
	for key, want := range map[string]bool{
		"warming": true, "cooling": false, "gpu": false, workloads.OutdatedTaint: false, corev1.TaintNodeUnschedulable: false,
		ciliumTaint: true, corev1.TaintNodeNotReady: true, corev1.TaintNodeNetworkUnavailable: true,
		"node.cloudprovider.kubernetes.io/uninitialized":   true,
		"startup-taint.cluster-autoscaler.kubernetes.io/a": true,
		"ignore-taint.cluster-autoscaler.kubernetes.io/a":  true,
	} {
		equal(t, key, node("n", tainted(key, corev1.TaintEffectNoSchedule)).StartupTaint(own) == key, want)
	}
}
