package kapsule_test

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

func TestTheAutoscalersResizeAnswersWithATemplate(t *testing.T) {
	f := start(t, core.Modes{AutoscalerRoutes: core.RoutesNew})
	f.do(http.MethodPut, f.path+"/set-taints", `{"taints": [{"key": "a", "value": "b", "effect": "NoSchedule"}]}`)
	var pool struct {
		Size           int
		Labels, Taints map[string]string
	}
	answer := f.do(http.MethodPatch, "/autoscaler"+f.path, `{"size": 4}`)
	f.is("decoding", json.Unmarshal(answer.Body.Bytes(), &pool), nil)
	f.is("size", pool.Size, 4)
	f.is("taint", pool.Taints["a"], "b:NoSchedule")
	f.is("has a host name", pool.Labels["kubernetes.io/hostname"] != "", true)
	for key, want := range map[string]string{
		"kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64", "node.kubernetes.io/instance-type": "DEV1-M",
		"topology.kubernetes.io/zone": "fr-par-1", "topology.kubernetes.io/region": "fr-par",
	} {
		f.is(key, pool.Labels[key], want)
	}
}
