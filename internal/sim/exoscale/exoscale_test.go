package exoscale_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	v3 "github.com/exoscale/egoscale/v3"
	"github.com/exoscale/egoscale/v3/credentials"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
	"github.com/kubepool/terraform-provider-kubepool/internal/sim/exoscale"
)

const groupID = "5ec00000-0000-4000-8000-000000000000"

var unchecked = http.Header{"Authorization": {"EXO2-HMAC-SHA256 credential=EXOother,expires=1,signature=x"}}

// fixture drives the simulator with Exoscale's own SDK, which checks our wire format and signatures.
type fixture struct {
	*sim.Sim
	t   *testing.T
	api *v3.Client
	url string
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func start(t *testing.T, modes core.Modes) fixture {
	s := sim.New(sim.Options{Frozen: true, Modes: modes})
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	return fixture{s, t, client(server.URL, exoscale.Secret), server.URL}
}

func client(url, secret string) *v3.Client {
	return must(v3.NewClient(credentials.NewStaticCredentials(exoscale.Key, secret),
		v3.ClientOptWithEndpoint(v3.Endpoint(url+"/v2")), v3.ClientOptWithHTTPClient(http.DefaultClient)))
}

func (f fixture) is(what string, got, want any) {
	f.t.Helper()
	if got != want {
		f.t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func (f fixture) typeNamed(name string) *v3.InstanceType {
	return &v3.InstanceType{ID: must(must(f.api.ListInstanceTypes(f.t.Context())).FindInstanceTypeByIdOrFamilyAndSize(name)).ID}
}

func (f fixture) create(size int64) (*v3.Operation, error) {
	return f.api.CreateInstancePool(f.t.Context(), v3.CreateInstancePoolRequest{
		Name: "web", Size: size, DiskSize: 10, InstanceType: f.typeNamed("standard.small"), Template: &v3.Template{ID: exoscale.UbuntuTemplateID},
		SecurityGroups: []v3.SecurityGroup{{ID: groupID}}, SSHKey: &v3.SSHKey{Name: "admin"}, Labels: v3.Labels{"a": "b"}, MinAvailable: 2,
	})
}

func (f fixture) running(size int64) v3.UUID {
	op := must(f.create(size))
	f.Settle()
	return op.Reference.ID
}

func (f fixture) pool(id v3.UUID) *v3.InstancePool {
	return must(f.api.GetInstancePool(f.t.Context(), id))
}

func (f fixture) scale(id v3.UUID, size int64) (*v3.Operation, error) {
	return f.api.ScaleInstancePool(f.t.Context(), id, v3.ScaleInstancePoolRequest{Size: size})
}

// outcome is "refused", or the operation's state once all has settled.
func (f fixture) outcome(op *v3.Operation, err error) string {
	if _, refused := errors.AsType[*v3.APIError](err); refused {
		return "refused"
	}
	f.Settle()
	return string(must(f.api.GetOperation(f.t.Context(), must(op, err).ID)).State)
}

func (f fixture) raw(method, path, body string) (int, json.RawMessage) {
	r := httptest.NewRequestWithContext(f.t.Context(), method, path, strings.NewReader(body))
	r.Header = unchecked
	w := httptest.NewRecorder()
	f.ServeHTTP(w, r)
	return w.Code, w.Body.Bytes()
}

func TestInstancePoolLifecycle(t *testing.T) {
	f, ctx := start(t, core.Modes{}), t.Context()
	op := must(f.create(2))
	id := op.Reference.ID
	f.Advance(5 * time.Second)
	f.is("operation", must(f.api.GetOperation(ctx, op.ID)).State, v3.OperationStateSuccess)
	f.is("state after the operation", f.pool(id).State, v3.InstancePoolStateCreating)
	f.Settle()
	f.is("state", f.pool(id).State, v3.InstancePoolStateRunning)
	old := f.pool(id).Instances[0].ID

	f.is("update", f.outcome(f.api.UpdateInstancePool(ctx, id, v3.UpdateInstancePoolRequest{InstanceType: f.typeNamed("standard.large")})), "success")
	f.is("groups after a null", len(f.pool(id).SecurityGroups), 0)
	f.is("key cleared by a null", f.pool(id).SSHKey == nil, true)
	f.is("labels left out", f.pool(id).Labels["a"], "b")
	f.is("reset", f.outcome(f.api.ResetInstancePoolField(ctx, id, "labels")), "success")
	f.is("labels after a reset", len(f.pool(id).Labels), 0)

	f.is("scale", f.outcome(f.scale(id, 3)), "success")
	members := must(f.api.ListInstances(ctx, v3.ListInstancesWithManagerID(id), v3.ListInstancesWithManagerType("instance-pool"))).Instances
	f.is("old member's type", members[0].InstanceType.ID, f.typeNamed("standard.small").ID)
	f.is("new member's type", members[2].InstanceType.ID, f.typeNamed("standard.large").ID)
	f.is("old member's disk", must(f.api.GetInstance(ctx, old)).DiskSize, int64(10))

	evict := v3.EvictInstancePoolMembersRequest{Instances: []v3.UUID{old}}
	f.is("evict", f.outcome(f.api.EvictInstancePoolMembers(ctx, id, evict)), "success")
	f.is("members", len(f.pool(id).Instances), 2)
	f.is("evict again", f.outcome(f.api.EvictInstancePoolMembers(ctx, id, evict)), "refused")
	f.is("scale to zero", f.outcome(f.scale(id, 0)), "success")
	f.is("delete", f.outcome(f.api.DeleteInstancePool(ctx, id)), "success")
	_, err := f.api.GetInstancePool(ctx, id)
	f.is("gone", errors.Is(err, v3.ErrNotFound), true)
	f.is("left over", len(f.Inventory().Created()), 0)

	var reasons []exoscale.Reason
	for _, r := range f.Exoscale.Removals() {
		reasons = append(reasons, r.Reason)
	}
	if want := []exoscale.Reason{exoscale.Evicted, exoscale.Shrunk, exoscale.Shrunk}; !slices.Equal(reasons, want) {
		t.Errorf("removals = %v, want %v", reasons, want)
	}
}

func TestNodepool(t *testing.T) {
	for clears, left := range map[core.Switch]int{core.On: 0, core.Off: 1} {
		f, ctx := start(t, core.Modes{ExoscaleEmptyClears: clears}), t.Context()
		req := v3.CreateSKSNodepoolRequest{
			Name: "workers", Size: 1, DiskSize: 50, InstanceType: f.typeNamed("standard.medium"),
			Taints: v3.SKSNodepoolTaints{"gpu": {Effect: "NoSchedule"}}, KubeReserved: &v3.ReservedResources{CPU: "200m"},
		}
		f.is("taint with no value", f.outcome(f.api.CreateSKSNodepool(ctx, exoscale.ClusterID, req)), "refused")
		req.Taints["gpu"] = v3.SKSNodepoolTaint{Value: "yes", Effect: "NoSchedule"}
		f.is("create", f.outcome(f.api.CreateSKSNodepool(ctx, exoscale.ClusterID, req)), "success")
		read := func() v3.SKSNodepool { return must(f.api.ListSKSClusters(ctx)).SKSClusters[0].Nodepools[0] }
		np := read()
		f.is("manager", *f.pool(np.InstancePool.ID).Manager, v3.Manager{ID: np.ID, Type: v3.ManagerTypeSKSNodepool})
		f.is("direct scale", f.outcome(f.scale(np.InstancePool.ID, 2)), "refused")
		f.is("direct delete", f.outcome(f.api.DeleteInstancePool(ctx, np.InstancePool.ID)), "refused")

		f.is("reservation", np.KubeReserved.CPU, "200m")
		f.is("update", f.outcome(f.api.UpdateSKSNodepool(ctx, exoscale.ClusterID, np.ID, v3.UpdateSKSNodepoolRequest{})), "success")
		f.is("reservation cleared by a null", read().KubeReserved == nil, true)
		f.is("taints left out", len(read().Taints), 1)
		f.raw("PUT", "/v2/sks-cluster/"+exoscale.ClusterID+"/nodepool/"+np.ID.String(), `{"taints":{}}`)
		f.is("taints after {}", len(read().Taints), left)

		f.is("cluster deletion", f.Exoscale.DeleteCluster(exoscale.ClusterID), nil)
		f.is("left over", len(f.Inventory().Created()), 0)
	}
}

func TestKubeconfigZonesAndSignature(t *testing.T) {
	f, ctx := start(t, core.Modes{}), t.Context()
	req := v3.SKSKubeconfigRequest{User: "u", Groups: []string{"system:masters"}}
	_, err := f.api.GenerateSKSClusterKubeconfig(ctx, exoscale.ClusterID, req)
	f.is("kubeconfig refused", errors.Is(err, v3.ErrForbidden), true)
	f.is("set", f.Exoscale.SetKubeconfig(exoscale.ClusterID, []byte("abc")), nil)
	f.is("kubeconfig", must(f.api.GenerateSKSClusterKubeconfig(ctx, exoscale.ClusterID, req)).Kubeconfig, "YWJj")
	f.is("endpoint", must(f.api.GetZoneAPIEndpoint(ctx, "de-fra-1")), v3.Endpoint(f.url+"/v2"))
	_, err = client(f.url, "wrong").ListQuotas(ctx)
	f.is("wrong secret refused", errors.Is(err, v3.ErrForbidden), true)
}

func TestBusyAndQuotaModes(t *testing.T) {
	for mode, want := range map[core.Outcome]string{core.OutcomeRefuse: "refused", core.OutcomeFailOperation: "failure", core.OutcomeAccept: "success"} {
		t.Run(string(mode), func(t *testing.T) {
			f := start(t, core.Modes{ExoscaleBusy: mode, ExoscaleOverQuota: mode})
			id := must(f.create(1)).Reference.ID
			f.is("scale while busy", f.outcome(f.scale(id, 2)), want)
			f.is("took effect", f.pool(id).Size == 2, mode == core.OutcomeAccept)

			f.Settle()
			f.SetQuota(exoscale.QuotaInstances, 3)
			f.is("scale over quota", f.outcome(f.scale(id, 4)), want)
			f.is("pool in error", f.pool(id).State == v3.InstancePoolStateError, mode == core.OutcomeAccept)
			q := must(f.api.GetQuota(t.Context(), "instance"))
			f.is("usage", q.Usage, int64(len(f.pool(id).Instances)))
			f.is("within quota", q.Usage <= 3 && q.Limit == 3, true)
		})
	}
}

func TestShrinkModes(t *testing.T) {
	for mode, want := range map[core.Verdict]string{core.Refuse: "refused", core.Accept: "success"} {
		f := start(t, core.Modes{ExoscaleEvictLast: mode})
		id := f.running(1)
		last := v3.EvictInstancePoolMembersRequest{Instances: []v3.UUID{f.pool(id).Instances[0].ID}}
		f.is("evict the last", f.outcome(f.api.EvictInstancePoolMembers(t.Context(), id, last)), want)

		f = start(t, core.Modes{ExoscaleBelowMinAvailable: mode})
		f.is("below min-available", f.outcome(f.scale(f.running(2), 1)), want)
	}
}

func TestMemberLabelModes(t *testing.T) {
	for mode, want := range map[core.Inheritance]string{core.InheritNone: "", core.InheritAtCreation: "b", core.InheritCurrent: "c"} {
		f := start(t, core.Modes{ExoscaleMemberLabels: mode})
		f.running(1)
		f.is("edit", f.Exoscale.EditPool("web", func(s *exoscale.Spec) { s.Labels["a"] = "c" }), nil)
		f.is(string(mode), must(f.api.ListInstances(t.Context())).Instances[0].Labels["a"], want)
	}
}

func TestOperations(t *testing.T) {
	f := start(t, core.Modes{ExoscaleOperationWaits: core.On})
	op := must(f.create(1))
	f.Advance(10 * time.Second)
	f.is("while members start", must(f.api.GetOperation(t.Context(), op.ID)).State, v3.OperationStatePending)
	f.is("once they run", f.outcome(op, nil), "success")

	f.is("rule", f.Exoscale.AddOperationRule(exoscale.OperationRule{Action: "create", Times: 1}), nil)
	f.is("other action", f.outcome(f.scale(op.Reference.ID, 2)), "success")
	f.is("failed create", f.outcome(f.create(1)), "failure")
	f.is("pools", len(f.Exoscale.Pools()), 1)

	f.is("rule", f.Exoscale.AddOperationRule(exoscale.OperationRule{State: exoscale.OperationPending}), nil)
	op = must(f.create(1))
	f.is("held create", f.outcome(op, nil), "pending")
	f.is("pools under one name", len(f.Exoscale.Pools()), 2)
	f.Exoscale.ClearOperationRules()
	f.is("released", f.outcome(op, nil), "success")
}

func TestControls(t *testing.T) {
	f := start(t, core.Modes{})
	id := v3.UUID(must(f.Exoscale.AddPool(exoscale.PoolSpec{Spec: exoscale.Spec{Name: "web"}, Size: 2})).ID)
	f.is("resize", f.Exoscale.Resize("web", 3), nil)
	f.is("state", f.pool(id).State, v3.InstancePoolStateRunning)
	gone := f.Exoscale.Instances("web")[0].ID
	f.is("delete a member", f.Exoscale.DeleteInstance(gone), nil)
	f.is("replaced", len(f.pool(id).Instances) == 3 && f.pool(id).Instances[0].ID.String() != gone, true)

	f.is("rule", f.Exoscale.SetBootRule(exoscale.BootRule{Type: "standard.medium", Skip: 1, Stall: true}), nil)
	f.Exoscale.SetAutoscaler(exoscale.Autoscaler{Every: 1, Demand: map[string]int{"web": 5}})
	f.is("autoscaled size", f.pool(id).Size, int64(5))
	f.Settle()
	f.is("skipped member", f.Exoscale.Instances("web")[3].State, "running")
	f.is("stalled member", f.Exoscale.Instances("web")[4].State, "starting")
	f.is("stalled pool", f.pool(id).State, v3.InstancePoolStateScalingUP)
	f.is("rule", f.Exoscale.SetBootRule(exoscale.BootRule{Type: "standard.medium", Fail: true}), nil)
	f.Settle()
	f.is("failed pool", f.pool(id).State, v3.InstancePoolStateError)
}

func TestEmptyUserDataModes(t *testing.T) {
	for mode, want := range map[core.Verdict]string{core.Refuse: "refused", core.Accept: "success"} {
		f := start(t, core.Modes{ExoscaleEmptyUserData: mode})
		id := f.running(1)
		f.is("update", f.outcome(f.api.UpdateInstancePool(t.Context(), id, v3.UpdateInstancePoolRequest{UserData: new("")})), want)
		f.is("reset", f.outcome(f.api.ResetInstancePoolField(t.Context(), id, "user-data")), "success")
	}
}

func TestAPoolKeepsAWithdrawnTypeAndADeletedTemplate(t *testing.T) {
	f := start(t, core.Modes{})
	id := f.running(1)
	f.is("delete", f.Exoscale.DeleteTemplate(exoscale.UbuntuTemplateID), nil)
	f.is("create", f.outcome(f.create(1)), "refused")
	f.is("withdraw", f.Exoscale.EditType("standard.small", func(t *exoscale.InstanceType) { t.Withdrawn = true }), nil)
	_, err := f.api.GetInstanceType(t.Context(), f.pool(id).InstanceType.ID)
	f.is("the type is gone", errors.Is(err, v3.ErrNotFound), true)
	f.is("update", f.outcome(f.api.UpdateInstancePool(t.Context(), id, v3.UpdateInstancePoolRequest{Description: "text"})), "success")
}
