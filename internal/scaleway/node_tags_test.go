package scaleway

import (
	"errors"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubemeta"
)

func FuzzTagsGiveOnlyWhatKubernetesAccepts(f *testing.F) {
	for _, seed := range []string{
		"a=b", "noprefix=example.com/a=b", "taint=a=b:NoSchedule", "taint=noprefix=a=b:NoExecute", "taint=a:NoSchedule",
		"taint=", "taint=:::", "noprefix=", "taint=a=b:Never", "a/b/c=d", "=\n=",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, tag string) {
		labels, taints := FromTags([]string{tag})
		var err error
		for key, value := range labels {
			err = errors.Join(err, kubemeta.CheckKey(key), kubemeta.CheckValue(value))
		}
		for _, taint := range taints {
			err = errors.Join(err, kubemeta.CheckKey(taint.Key), kubemeta.CheckValue(taint.Value), kubemeta.CheckEffect(taint.Effect))
		}
		if err != nil || len(labels)+len(taints) > 1 {
			t.Errorf("%q gave %v and %v: %v", tag, labels, taints, err)
		}
	})
}

func TestTagGrammar(t *testing.T) {
	for tag, want := range map[string]string{
		"foo=bar":                           "k8s.scaleway.com/foo=bar",
		"foo":                               "k8s.scaleway.com/foo=",
		"foo:= bar=dropped":                 "k8s.scaleway.com/foo=bar",
		"noprefix=foo=bar":                  "foo=bar",
		"noprefix=example.com/foo=bar":      "example.com/foo=bar",
		excludeFromBalancers:                excludeFromBalancers + "=managed-by-scaleway-ccm",
		"taint=foo=bar:NoSchedule":          "taint k8s.scaleway.com/foo=bar:NoSchedule",
		"taint=foo:NoExecute":               "taint k8s.scaleway.com/foo=:NoExecute",
		"taint=noprefix=foo=bar:NoSchedule": "taint foo=bar:NoSchedule",
		"taint=noprefix=u=a:b:NoSchedule":   "taint u=ab:NoSchedule",
		"taint=foo=bar:NoSchedule:x":        "",
		"taint=NoSchedule":                  "",
		"":                                  "",
		"=bar":                              "",
		"example.com/foo=bar":               "",
		"noprefix=a/b/c=d":                  "",
		"foo=b@r":                           "",
		"taint=foo=bar":                     "",
		"taint=foo=bar:Sometimes":           "",
	} {
		got := ""
		labels, taints := FromTags([]string{tag})
		for key, value := range labels {
			got += key + "=" + value
		}
		for _, taint := range taints {
			got += "taint " + taint.Key + "=" + taint.Value + ":" + taint.Effect
		}
		if got != want {
			t.Errorf("%q gave %q, want %q", tag, got, want)
		}
	}
}
