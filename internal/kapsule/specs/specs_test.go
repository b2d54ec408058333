package specs

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	k8s "github.com/scaleway/scaleway-sdk-go/api/k8s/v1"
	"github.com/shopspring/decimal"

	"github.com/kubepool/terraform-provider-kubepool/internal/catalog"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubemeta"
)

func TestNativeFieldsWinOverTagsAndTagsOverTheTemplate(t *testing.T) {
	labels, taints := labelsAndTaints(&k8s.Pool{
		ID: "id", Name: "web",
		Tags:   []string{"noprefix=a=tag", "noprefix=b=tag", "kubepool-owner=123", "taint=noprefix=a=tag:NoSchedule", "taint=noprefix=a=tag:NoExecute"},
		Labels: map[string]string{"a": "native"},
		Taints: []*k8s.CoreV1Taint{{Key: "a", Value: "native", Effect: "NoSchedule"}},
	}, template{metadata: metadata{
		Labels: map[string]string{"b": "route", "c": "route"},
		Taints: map[string]string{"a": "route:NoExecute", "b": "NoSchedule", "c": "route:Sometimes"},
	}})
	wantLabels := map[string]string{"a": "native", "b": "tag", "c": "route", "k8s.scaleway.com/pool": "id", "k8s.scaleway.com/pool-name": "web"}
	wantTaints := []kubemeta.Taint{{Key: "a", Value: "tag", Effect: "NoExecute"}, {Key: "a", Value: "native", Effect: "NoSchedule"}, {Key: "b", Effect: "NoSchedule"}}
	if diff := cmp.Diff(wantLabels, labels) + cmp.Diff(wantTaints, taints); diff != "" {
		t.Error(diff)
	}
}

func TestCPUUnitIsSettled(t *testing.T) {
	listed := &catalog.Type{CPU: 2, Memory: 8 << 30}
	for _, test := range []struct {
		nodeType                      *catalog.Type
		capacity, allocatable         int64
		source                        Source
		wantCapacity, wantAllocatable int64
	}{
		{listed, 2, 2, FromAutoscaler, 2000, 2000},
		{listed, 2000, 1800, FromAutoscaler, 2000, 1800},
		{listed, 2, 1800, FromAutoscaler, 2000, 1800},
		{listed, 2000, 0, FromAutoscaler, 2000, 0},
		{listed, 2000, 2001, FromAutoscaler, 2000, 0},
		{listed, 2e9, 18e8, FromCatalog, 2000, 0},
		{listed, 0, 0, FromCatalog, 2000, 0},
		{nil, 64, 63, FromAutoscaler, 64_000, 63_000},
		{nil, 1000, 900, FromAutoscaler, 1000, 900},
		{nil, -1, 0, FromCatalog, 0, 0},
	} {
		got := describe(&k8s.Pool{}, test.nodeType, template{capacity: amounts{CPU: test.capacity, Memory: 8 << 30}, allocatable: amounts{CPU: test.allocatable}})
		if got.Source != test.source || got.Capacity.MilliCPU != test.wantCapacity || got.Allocatable.MilliCPU != test.wantAllocatable {
			t.Errorf("%+v gave %+v", test, got)
		}
	}
}

func TestPriceKeepsItsExactDigits(t *testing.T) {
	listed := &catalog.Type{CPU: 2, Memory: 1, Offer: catalog.Offer{HourlyPrice: new(decimal.RequireFromString("0.0561"))}}
	for route, want := range map[string]string{"0.05609999969601631": "0.0561", "0": "0.0561", "0.06": "0.06"} {
		tpl := template{capacity: amounts{CPU: 2, Memory: 1}, metadata: metadata{Price: decimal.RequireFromString(route)}}
		if got := describe(&k8s.Pool{}, listed, tpl).HourlyPrice.String(); got != want {
			t.Errorf("a route's price of %s gave %s, want %s", route, got, want)
		}
	}
}
