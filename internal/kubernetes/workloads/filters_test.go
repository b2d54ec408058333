package workloads_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
)

// takers lists the Nodes that take a pod. All others must refuse it by the given rule.
func takers(t *testing.T, cluster workloads.Cluster, p *workloads.Pod, rule workloads.Rule) string {
	t.Helper()
	layout := cluster.Layout()
	var taking []string
	for _, n := range cluster.Nodes {
		switch got := layout.Refusal(p, n.Name).Rule; {
		case got == workloads.NoRule:
			taking = append(taking, n.Name)
		case got != rule && got > workloads.SelectorRule:
			t.Errorf("%s refuses by the rule %q, want %q", n.Name, got, rule)
		}
	}
	return strings.Join(taking, " ")
}

func TestWhereATopologySpreadLetsAPodGo(t *testing.T) {
	web := func(rules ...specEdit) *workloads.Pod { return pod("web-x", "", 1, ruled(rules...)) }
	on := func(names ...string) pods { return replicas(1, 1, names...) }
	edited := func(edit spreadEdit) specEdit { return spreadOver(byZone, "web", edit) }
	byRevision := edited(func(c *corev1.TopologySpreadConstraint) { c.MatchLabelKeys = []string{"revision"} })
	ignoringAffinity := edited(func(c *corev1.TopologySpreadConstraint) { c.NodeAffinityPolicy = new(corev1.NodeInclusionPolicyIgnore) })
	revised := func(p *workloads.Pod) { p.Labels["revision"] = "2" }
	zonal, honoring := spreadOver(byZone, "web"), edited(honoringTaints)
	for name, c := range map[string]struct {
		b1     nodeEdit
		others pods
		pod    *workloads.Pod
		want   string
	}{
		"an even spread":     {others: on("a1", "b1"), pod: web(zonal), want: "a1 a2 b1"},
		"one zone ahead":     {others: on("a1"), pod: web(zonal), want: "b1"},
		"one Node ahead":     {others: on("a1"), pod: web(spreadOver(byHost, "web")), want: "a2 b1"},
		"both constraints":   {others: on("a1", "b1"), pod: web(zonal, spreadOver(byHost, "web")), want: "a2"},
		"a larger maxSkew":   {others: on("a1"), pod: web(edited(func(c *corev1.TopologySpreadConstraint) { c.MaxSkew = 2 })), want: "a1 a2 b1"},
		"a terminating pod":  {others: pods{pod("web-1", "a1", 1, terminating)}, pod: web(zonal), want: "a1 a2 b1"},
		"another namespace":  {others: pods{pod("web-1", "a1", 1, inNamespace("other"))}, pod: web(zonal), want: "a1 a2 b1"},
		"it does not count":  {others: on("a1"), pod: pod("db-1", "", 1, ruled(zonal)), want: "a1 a2 b1"},
		"enough domains":     {others: on("a1", "b1"), pod: web(edited(minDomains(2))), want: "a1 a2 b1"},
		"too few domains":    {others: on("a1", "b1"), pod: web(edited(minDomains(3)))},
		"another revision":   {others: on("a1"), pod: pod("web-x", "", 1, revised, ruled(byRevision)), want: "a1 a2 b1"},
		"the same revision":  {others: pods{pod("web-1", "a1", 1, revised)}, pod: pod("web-x", "", 1, revised, ruled(byRevision)), want: "b1"},
		"no revision of its": {others: pods{pod("web-1", "a1", 1, revised)}, pod: web(byRevision), want: "b1"},

		"a soft constraint": {
			others: on("a1"), pod: web(edited(func(c *corev1.TopologySpreadConstraint) { c.WhenUnsatisfiable = corev1.ScheduleAnyway })), want: "a1 a2 b1",
		},
		"an empty selector": {
			others: on("a1"), pod: web(edited(func(c *corev1.TopologySpreadConstraint) { c.LabelSelector = &metav1.LabelSelector{} })), want: "a1 a2 b1",
		},
		"a Node with no zone": {
			b1: func(n *workloads.Node) { delete(n.Labels, byZone) }, others: on("a1", "a2"), pod: web(spreadOver(byHost, "web"), zonal), want: "a1 a2",
		},

		"a cordoned domain counts":      {b1: cordoned, others: on("a1"), pod: web(zonal)},
		"unless taints are honored":     {b1: cordoned, others: on("a1"), pod: web(honoring), want: "a1 a2"},
		"and the pod does not tolerate": {b1: cordoned, others: on("a1"), pod: pod("web-x", "", 1, tolerating(""), ruled(honoring)), want: "b1"},
		"a soft taint is never honored": {b1: tainted("old", corev1.TaintEffectPreferNoSchedule), others: on("a1"), pod: web(honoring), want: "b1"},
		"a domain that is not selected": {others: on("a1"), pod: pod("web-x", "", 1, selecting(byZone, "a"), ruled(zonal)), want: "a1 a2"},
		"counts if affinity is ignored": {others: on("a1"), pod: pod("web-x", "", 1, selecting(byZone, "a"), ruled(ignoringAffinity))},
		"pods on a Node that is left out": {
			b1: labelled(byZone, "a"), others: on("b1"), pod: pod("web-x", "", 1, selecting(byHost, "a1"), ruled(edited(minDomains(2)))), want: "a1",
		},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := workloads.Cluster{Nodes: nodes{zoned("a1", "a"), zoned("a2", "a"), zoned("b1", "b")}, Pods: c.others}
			if c.b1 != nil {
				c.b1(&cluster.Nodes[2])
			}
			equal(t, "Nodes", takers(t, cluster, c.pod, workloads.SpreadRule), c.want)
		})
	}
}

func TestWherePodAffinityLetsAPodGo(t *testing.T) {
	db := func(edits ...podEdit) pods { return pods{pod("db-1", "a1", 1, edits...)} }
	listing := func(term *corev1.PodAffinityTerm) { term.Namespaces = []string{"data"} }
	matching := func(labels map[string]string) termEdit {
		return func(term *corev1.PodAffinityTerm) {
			term.NamespaceSelector = &metav1.LabelSelector{MatchLabels: labels}
		}
	}
	ofTeam, byName := matching(map[string]string{"team": "dba"}), matching(map[string]string{corev1.LabelMetadataName: "unread"})
	for name, c := range map[string]struct {
		others pods
		rules  []specEdit
		want   string
	}{
		"the same Node":               {db(), []specEdit{beside(byHost, "db")}, "a1"},
		"the same zone":               {db(), []specEdit{beside(byZone, "db")}, "a1 a2"},
		"no partner":                  {nil, []specEdit{beside(byZone, "db")}, ""},
		"the first of its kind":       {nil, []specEdit{beside(byZone, "web")}, "a1 a2 b1"},
		"the second of its kind":      {replicas(1, 1, "b1"), []specEdit{beside(byZone, "web")}, "b1"},
		"the first that is in a zone": {replicas(1, 1, "none"), []specEdit{beside(byZone, "web")}, "a1 a2 b1"},
		"one pod must match all":      {append(db(), pod("cache-1", "a1", 1)), []specEdit{beside(byHost, "db"), beside(byHost, "cache")}, ""},
		"another namespace":           {db(inNamespace("data")), []specEdit{beside(byHost, "db")}, ""},
		"a listed namespace":          {db(inNamespace("data")), []specEdit{beside(byHost, "db", listing)}, "a1"},
		"a list without its own":      {db(), []specEdit{beside(byHost, "db", listing)}, ""},
		"a selected namespace":        {db(inNamespace("data")), []specEdit{beside(byHost, "db", ofTeam)}, "a1"},
		"a selector without its own":  {db(), []specEdit{beside(byHost, "db", ofTeam)}, ""},
		"every namespace":             {db(inNamespace("unread")), []specEdit{beside(byHost, "db", matching(nil))}, "a1"},
		"a namespace known by name":   {db(inNamespace("unread")), []specEdit{beside(byHost, "db", byName)}, "a1"},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := workloads.Cluster{
				Nodes: nodes{zoned("a1", "a"), zoned("a2", "a"), zoned("b1", "b"), node("none")}, Pods: c.others,
				Namespaces: map[string]map[string]string{"data": {"team": "dba"}},
			}
			equal(t, "Nodes", takers(t, cluster, pod("web-x", "", 1, ruled(c.rules...)), workloads.PodAffinityRule), c.want)
		})
	}
}

func TestWhereAntiAffinityLetsAPodGo(t *testing.T) {
	inDefault := func(term *corev1.PodAffinityTerm) { term.Namespaces = []string{"default"} }
	for name, c := range map[string]struct {
		other *workloads.Pod
		rules []specEdit
		want  string
	}{
		"its own, by Node":          {pod("db-1", "a1", 1), []specEdit{apartFrom(byHost, "db")}, "a2 b1 none"},
		"its own, by zone":          {pod("db-1", "a1", 1), []specEdit{apartFrom(byZone, "db")}, "b1 none"},
		"any one term":              {pod("db-1", "a1", 1), []specEdit{apartFrom(byZone, "cache"), apartFrom(byHost, "db")}, "a2 b1 none"},
		"a pod in no zone":          {pod("db-1", "none", 1), []specEdit{apartFrom(byZone, "db")}, "a1 a2 b1 none"},
		"another pod's":             {pod("db-1", "a1", 1, ruled(apartFrom(byZone, "web"))), nil, "b1 none"},
		"in that pod's namespace":   {pod("db-1", "a1", 1, inNamespace("data"), ruled(apartFrom(byZone, "web"))), nil, "a1 a2 b1 none"},
		"across namespaces":         {pod("db-1", "a1", 1, inNamespace("data"), ruled(apartFrom(byZone, "web", inDefault))), nil, "b1 none"},
		"of a pod that has no Node": {pod("db-1", "", 1, ruled(apartFrom(byZone, "web"))), nil, "a1 a2 b1 none"},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := workloads.Cluster{Nodes: nodes{zoned("a1", "a"), zoned("a2", "a"), zoned("b1", "b"), node("none")}, Pods: pods{c.other}}
			equal(t, "Nodes", takers(t, cluster, pod("web-x", "", 1, ruled(c.rules...)), workloads.AntiAffinityRule), c.want)
		})
	}
}

func TestWhichHostPortsClash(t *testing.T) {
	at := func(address string) specEdit { return listening(corev1.ContainerPort{HostPort: 80, HostIP: address}) }
	over := func(protocol corev1.Protocol) specEdit {
		return listening(corev1.ContainerPort{HostPort: 80, Protocol: protocol})
	}
	atStart := func(policy *corev1.ContainerRestartPolicy) specEdit {
		return func(spec *corev1.PodSpec) {
			spec.InitContainers = []corev1.Container{{RestartPolicy: policy, Ports: []corev1.ContainerPort{{HostPort: 80}}}}
		}
	}
	for name, c := range map[string]struct {
		a, b  specEdit
		clash bool
	}{
		"the same number":   {onPort(80), over(corev1.ProtocolTCP), true},
		"another number":    {onPort(80), onPort(81), false},
		"no host port":      {onPort(0), onPort(0), false},
		"another protocol":  {onPort(80), over(corev1.ProtocolUDP), false},
		"the same address":  {at("10.0.0.1"), at("10.0.0.1"), true},
		"another address":   {at("10.0.0.1"), at("10.0.0.2"), false},
		"every address":     {at("10.0.0.1"), at("0.0.0.0"), true},
		"a sidecar":         {onPort(80), atStart(new(corev1.ContainerRestartPolicyAlways)), true},
		"an init container": {onPort(80), atStart(nil), false},
	} {
		for _, pair := range [][2]specEdit{{c.a, c.b}, {c.b, c.a}} {
			cluster := workloads.Cluster{Nodes: nodes{node("n")}, Pods: pods{pod("db-1", "n", 1, ruled(pair[0]))}}
			equal(t, name, takers(t, cluster, pod("web-x", "", 1, ruled(pair[1])), workloads.PortRule) == "", c.clash)
		}
	}
}

func TestANodeAttachesNoMoreVolumesThanItsLimit(t *testing.T) {
	scratch := ruled(func(spec *corev1.PodSpec) {
		spec.Volumes = []corev1.Volume{{Name: "scratch", VolumeSource: corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{}}}}
	})
	for name, c := range map[string]struct {
		edit podEdit
		want string
	}{
		"one more volume":         {claiming("c"), "three any"},
		"two more":                {func(p *workloads.Pod) { p.Claims = []workloads.Claim{claim("c"), claim("d")} }, "any"},
		"one volume, named twice": {func(p *workloads.Pod) { p.Claims = []workloads.Claim{claim("c"), claim("c")} }, "three any"},
		"one that is attached":    {claiming("a"), "one two three any"},
		"another driver's":        {claiming("file"), "one two three any"},
		"an ephemeral volume":     {scratch, "three any"},
	} {
		cluster := workloads.Cluster{
			Nodes:   nodes{node("one", attaching(1)), node("two", attaching(2)), node("three", attaching(3)), node("any")},
			Volumes: csiVolumes("a", "b", "c", "d", "web-x-scratch"),
		}
		cluster.Volumes[claim("file")] = workloads.Volume{Name: "pv-file", Driver: "nfs.example.com"}
		for _, n := range cluster.Nodes {
			cluster.Pods = append(cluster.Pods, pod("db-1", n.Name, 1, claiming("a"), claiming("b")), pod("db-2", n.Name, 1, claiming("b")))
		}
		equal(t, name, takers(t, cluster, pod("web-x", "", 1, c.edit), workloads.VolumeLimitRule), c.want)
	}
}

func TestEachRefusalIsExplainedWithItsFix(t *testing.T) {
	web := func(edits ...podEdit) *workloads.Pod { return pod("web-x", "", 1, edits...) }
	cluster := workloads.Cluster{
		Nodes: nodes{
			zoned("n", "b", attaching(1)), node("empty"), node("down", down), node("cordoned", cordoned),
			node("tainted", tainted("gpu", corev1.TaintEffectNoSchedule)),
		},
		Pods:    pods{pod("web-1", "n", 1, claiming("a"), ruled(onPort(80)))},
		Volumes: csiVolumes("a", "b"),
	}
	cluster.Volumes[claim("zonal")] = volumes()[claim("zonal")]
	layout := cluster.Layout()
	for _, c := range []struct {
		pod   *workloads.Pod
		node  string
		rule  workloads.Rule
		words string
	}{
		{web(), "down", workloads.NotReadyRule, "Node down, which is not ready"},
		{web(), "missing", workloads.NotReadyRule, "Node missing"},
		{web(), "cordoned", workloads.CordonRule, "uncordoned"},
		{web(), "tainted", workloads.TaintRule, "gpu:NoSchedule. Add a toleration"},
		{web(selecting("tier", "web")), "n", workloads.SelectorRule, "node selector"},
		{web(claiming("zonal")), "n", workloads.VolumeRule, "pv-zonal (claim zonal)"},
		{pod("web-x", "", 4000), "n", workloads.RoomRule, "more cpu than is free"},
		{pod("web-x", "", 4001), "empty", workloads.RoomRule, "more cpu than an empty Node has"},
		{web(ruled(onPort(80))), "n", workloads.PortRule, "host port 80"},
		{web(claiming("b")), "n", workloads.VolumeLimitRule, "limit of 1 volume of the driver " + csiDriver},
		{web(ruled(spreadOver(byHost, "web"))), "n", workloads.SpreadRule, "nodeTaintsPolicy: Honor"},
		{web(ruled(spreadOver(byZone, "web"))), "empty", workloads.SpreadRule, byZone + ", which the Node lacks"},
		{web(ruled(beside(byHost, "db"))), "n", workloads.PodAffinityRule, "pod affinity on " + byHost},
		{web(ruled(apartFrom(byZone, "web"))), "n", workloads.AntiAffinityRule, "anti-affinity on " + byZone},
	} {
		equal(t, c.words, layout.Refusal(c.pod, c.node).Rule, c.rule)
		if got := layout.Explain(c.pod, c.node); !strings.Contains(got, c.words) {
			t.Errorf("the rule %q is explained as %q, want the words %q", c.rule, got, c.words)
		}
	}
	equal(t, "a pod that fits", layout.Explain(web(), "n"), "")
}
