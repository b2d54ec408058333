package workloads_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/workloads"
)

func TestWhichTolerationsPassACordon(t *testing.T) {
	const cordon = corev1.TaintNodeUnschedulable
	for toleration, want := range map[corev1.Toleration]bool{
		{Operator: "Exists"}:                            true,
		{Operator: "Exists", Effect: "NoSchedule"}:      true,
		{Operator: "Exists", Key: cordon}:               true,
		{Operator: "Exists", Effect: "NoExecute"}:       false,
		{Operator: "Exists", Key: "dedicated"}:          false,
		{Operator: "Equal", Key: cordon, Value: "true"}: false,
	} {
		full := &corev1.Pod{Spec: corev1.PodSpec{Tolerations: []corev1.Toleration{toleration}}}
		equal(t, toleration.String(), workloads.PodOf(full).ToleratesCordon, want)
	}
}

func TestAPodIsPinnedIfAClientOwnsItsNodeName(t *testing.T) {
	for owned, want := range map[string]bool{
		`{"f:spec":{"f:containers":{},"f:nodeName":{}}}`: true,
		`{"f:spec":{"f:containers":{}}}`:                 false,
		`{"f:metadata":{"f:labels":{"f:nodeName":{}}}}`:  false,
	} {
		full := running()
		full.ManagedFields = []metav1.ManagedFieldsEntry{{}, {FieldsV1: metav1.NewFieldsV1(owned)}}
		equal(t, owned, workloads.PodOf(full).PinnedByName, want)
	}
}

func TestOnlyWritableFilesAndFoldersAreHostPaths(t *testing.T) {
	full := running()
	var mounts []corev1.VolumeMount
	for _, v := range []struct {
		name     string
		kind     corev1.HostPathType
		readOnly bool
	}{
		{"untyped", "", false}, {"folder", "DirectoryOrCreate", false}, {"file", "File", false}, {"logs", "Directory", true},
		{"socket", "Socket", false}, {"tty", "CharDevice", false}, {"disk", "BlockDevice", false}, {"prepared", "Directory", true},
	} {
		source := corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/" + v.name, Type: &v.kind}}
		full.Spec.Volumes = append(full.Spec.Volumes, corev1.Volume{Name: v.name, VolumeSource: source})
		mounts = append(mounts, corev1.VolumeMount{Name: v.name, ReadOnly: v.readOnly})
	}
	full.Spec.Volumes = append(full.Spec.Volumes,
		corev1.Volume{Name: "unmounted", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/unmounted"}}},
		corev1.Volume{Name: "scratch", VolumeSource: corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{}}})
	full.Spec.Containers = []corev1.Container{{VolumeMounts: mounts}}
	full.Spec.InitContainers = []corev1.Container{{VolumeMounts: []corev1.VolumeMount{{Name: "prepared"}, {Name: "scratch"}}}}

	lean := workloads.PodOf(full)
	equal(t, "host paths", lean.HostPaths, []string{"/untyped", "/folder", "/file", "/prepared"})
	equal(t, "ephemeral claims", lean.EphemeralClaims, []workloads.Claim{claim("web-5d8f-x-scratch")})
}

func TestWhichVolumesAreTiedToANode(t *testing.T) {
	const host, zone, driver = corev1.LabelHostname, corev1.LabelTopologyZone, "csi.example.com/"
	cluster := workloads.Cluster{Nodes: nodes{
		node("a", labelled(zone, "z1"), labelled(driver+"zone", "one"), labelled(driver+"site", "z1"), labelled(driver+"id", "17"), labelled("os", "linux")),
		node("b", labelled(zone, "z2"), labelled(driver+"id", "18"), labelled("os", "linux")),
	}}
	allOf := func(pairs ...string) *corev1.NodeSelector {
		var term corev1.NodeSelectorTerm
		for _, one := range anyOf(pairs...).NodeSelectorTerms {
			term.MatchExpressions = append(term.MatchExpressions, one.MatchExpressions...)
		}
		return &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}}
	}
	byName, avoiding := anyOf("metadata.name=b"), anyOf(host+"=b")
	byName.NodeSelectorTerms[0] = corev1.NodeSelectorTerm{MatchFields: byName.NodeSelectorTerms[0].MatchExpressions}
	avoiding.NodeSelectorTerms[0].MatchExpressions[0].Operator = corev1.NodeSelectorOpNotIn
	type source = corev1.PersistentVolumeSource
	for name, c := range map[string]struct {
		source   source
		affinity *corev1.NodeSelector
		local    bool
		tiedTo   string
	}{
		"anywhere":                         {},
		"a host path":                      {source: source{HostPath: &corev1.HostPathVolumeSource{}}, local: true},
		"a local disk":                     {source: source{Local: &corev1.LocalVolumeSource{}}, affinity: anyOf(driver + "id=17"), local: true, tiedTo: "a"},
		"by hostname":                      {affinity: anyOf(host + "=a"), local: true, tiedTo: "a"},
		"by name":                          {affinity: byName, local: true, tiedTo: "b"},
		"on two Nodes":                     {affinity: anyOf(host+"=a", host+"=b"), local: true},
		"on two Nodes, of which one went":  {affinity: anyOf(host+"=gone", host+"=b"), local: true, tiedTo: "b"},
		"on a Node that went":              {affinity: anyOf(host + "=gone"), local: true},
		"by a driver's key":                {affinity: anyOf(driver + "id=18"), tiedTo: "b"},
		"by a driver's key and a zone":     {affinity: allOf(zone+"=z1", driver+"id=17"), tiedTo: "a"},
		"a zone with one Node":             {affinity: anyOf(zone + "=z1")},
		"a driver's zone with one Node":    {affinity: anyOf(driver + "zone=one")},
		"a zone under another name":        {affinity: anyOf(driver + "site=z1")},
		"a zone and a label that all have": {affinity: allOf(zone+"=z1", "os=linux")},
		"a Node or a zone":                 {affinity: anyOf(host+"=a", zone+"=z3")},
		"any Node but one":                 {affinity: avoiding},
	} {
		_, volume := workloads.VolumeOf(&corev1.PersistentVolume{Spec: corev1.PersistentVolumeSpec{
			PersistentVolumeSource: c.source, NodeAffinity: &corev1.VolumeNodeAffinity{Required: c.affinity},
		}})
		equal(t, name+": local", volume.Local, c.local)
		equal(t, name+": tied to", cluster.TiedTo(volume), c.tiedTo)
	}
}
