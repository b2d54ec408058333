package kapsule_test

import (
	"testing"

	k8s "github.com/scaleway/scaleway-sdk-go/api/k8s/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/kapsule"
)

func TestTagConversionRules(t *testing.T) {
	for tag, want := range map[string]struct{ labels, taints string }{
		"a=b":                          {"map[k8s.scaleway.com/a:b]", "[]"},
		"a:b=c":                        {"map[k8s.scaleway.com/a:b]", "[]"},
		"a":                            {"map[k8s.scaleway.com/a:]", "[]"},
		"noprefix=example.com/a=b":     {"map[example.com/a:b]", "[]"},
		"taint=a=b:NoSchedule":         {"map[]", "[{k8s.scaleway.com/a b NoSchedule}]"},
		"taint=noprefix=a=b:NoExecute": {"map[]", "[{a b NoExecute}]"},
		"taint=a=b:Never":              {"map[]", "[]"},
		"example.com/a=b":              {"map[]", "[]"},
		"a=b/c":                        {"map[]", "[]"},
		"":                             {"map[]", "[]"},
		"node.kubernetes.io/exclude-from-external-load-balancers": {
			"map[node.kubernetes.io/exclude-from-external-load-balancers:managed-by-scaleway-ccm]", "[]",
		},
	} {
		t.Run(tag, func(t *testing.T) {
			p := startPool(t, kapsule.PoolSpec{Tags: []string{tag}})
			p.Call(204, "POST", "/_sim/kapsule/convert-tags", "")
			p.Equal(p.read().Labels, want.labels)
			p.Equal(p.Kapsule.Pools()[0].Taints, want.taints)
		})
	}
}

func TestTagConversionModes(t *testing.T) {
	const withMark = "map[a:b k8s.scaleway.com/kubepool-owner:1]"
	for _, tc := range []struct{ tags, marks, wantTags, wantLabels string }{
		{"keep", "on", "[noprefix=a=b kubepool-owner=1 not/a/label]", withMark},
		{"keep", "off", "[noprefix=a=b kubepool-owner=1 not/a/label]", "map[a:b]"},
		{"drop", "on", "[not/a/label]", withMark},
		{"drop", "off", "[kubepool-owner=1 not/a/label]", "map[a:b]"},
	} {
		spec := kapsule.PoolSpec{Tags: []string{"noprefix=a=b", "kubepool-owner=1", "not/a/label"}}
		p := startPool(t, spec, "converted_tags="+tc.tags, "converted_marks="+tc.marks)
		p.Kapsule.ConvertTags()
		p.Equal(p.read().Tags, tc.wantTags)
		p.Equal(p.read().Labels, tc.wantLabels)
	}
}

func TestNativeFieldsWinAndLaterTagsSetNothing(t *testing.T) {
	p := startPool(t, kapsule.PoolSpec{
		Tags:   []string{"noprefix=a=tag", "taint=noprefix=a=tag:NoSchedule"},
		Labels: map[string]string{"a": "native"},
		Taints: []kapsule.Taint{{Key: "a", Value: "native", Effect: "NoSchedule"}},
	}, "autoscaler_routes=new")
	p.Kapsule.ConvertTags()
	p.NoError(p.update(k8s.UpdatePoolRequest{Tags: &[]string{"later=1", "taint=later=1:NoSchedule"}}))
	p.Equal(p.read().Labels, "map[a:native]")
	p.Get("/k8s/v1/regions/fr-par/autoscaler"+cluster+"/pools").Is("pools.0.taints", "map[a:native:NoSchedule]")
}
