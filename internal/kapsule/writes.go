package kapsule

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	k8s "github.com/scaleway/scaleway-sdk-go/api/k8s/v1"
	"github.com/scaleway/scaleway-sdk-go/scw"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
	"github.com/kubepool/terraform-provider-kubepool/internal/kubernetes/kubemeta"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
	"github.com/kubepool/terraform-provider-kubepool/internal/scaleway"
)

// errMoved means that a pool's size changed after it was read, so the write must be decided again.
var errMoved = errors.New("the pool's size keeps changing, probably because of the autoscaler; try again once it has settled")

// shape is all that can be written to an existing pool.
type shape struct {
	Settings
	Scale
	marks   ownership.Marks
	retired bool
}

func (p *Pool) shape() shape {
	return shape{Settings: p.Settings, Scale: p.Scale, marks: p.Marks, retired: p.retired}
}

// matches reports whether the pool already has the shape, as far as a configuration can tell.
func (p *Pool) matches(want shape) bool {
	seen := *p
	seen.Settings = p.AsConfigured(want.Settings)
	return reflect.ValueOf(*patchFor(&seen, want)).IsZero() && slices.Equal(want.marks.Tags(), p.Marks.Tags()) && want.retired == p.retired &&
		maps.Equal(want.Labels, seen.Labels) && slices.Equal(want.Taints, seen.Taints) && slices.Equal(want.StartupTaints, p.StartupTaints)
}

// HasSettings reports whether the pool is as the settings say.
func (p *Pool) HasSettings(settings Settings) bool {
	want := p.shape()
	want.Settings = settings
	return p.matches(want)
}

// reshape sends what differs and nothing else. A pool gets our token, its name label and the labels and taints
// of its tags only along with another change, so that an import stays free of writes.
func (t *tracker) reshape(ctx context.Context, pool *Pool, want shape) error {
	if pool.matches(want) {
		return nil
	}
	want.marks.Owner, want.marks.Inputs = t.ref.Owner, cmp.Or(want.marks.Inputs, ownership.Digest())
	if err := t.restoreMarkTags(ctx, pool); err != nil {
		return err
	}
	// The patch goes last, since it may erase the marks that make a retry come back here.
	err := sendWithTagEffects(want.Settings, pool.Settings, func(settings Settings) error { return t.setLabels(ctx, pool, settings.Labels) })
	if err != nil {
		return err
	}
	err = sendWithTagEffects(want.Settings, pool.Settings, func(settings Settings) error {
		return t.setTaints(ctx, pool, settings.Taints, want.retired)
	})
	if err != nil {
		return err
	}
	if !slices.Equal(want.StartupTaints, pool.StartupTaints) {
		request := &k8s.SetPoolStartupTaintsRequest{Region: pool.Cluster.Region, PoolID: pool.ID, StartupTaints: apiTaints(want.StartupTaints)}
		request.StartupTaints = append(request.StartupTaints, pool.unknown.startupTaints...)
		if err := send(ctx, t, "set the startup taints of", pool, t.api.SetPoolStartupTaints, request); err != nil {
			return err
		}
	}
	patch := patchFor(pool, want)
	if patch.Tags != nil || !slices.Equal(want.marks.Tags(), pool.Marks.Tags()) {
		patch.Tags = pool.allTags(want.Tags, want.marks)
	}
	if reflect.ValueOf(*patch).IsZero() {
		return nil
	}
	patch.Region, patch.PoolID = pool.Cluster.Region, pool.ID
	return t.patch(ctx, pool, patch)
}

// restoreMarkTags copies our marks back into the tags when only the labels have them, before setLabels removes those.
func (t *tracker) restoreMarkTags(ctx context.Context, pool *Pool) error {
	if pool.marksInTags || !pool.marksInLabels {
		return nil
	}
	request := &k8s.UpdatePoolRequest{Region: pool.Cluster.Region, PoolID: pool.ID, Tags: pool.allTags(pool.Tags, pool.Marks)}
	return send(ctx, t, "restore the tags of", pool, t.api.UpdatePool, request)
}

func (t *tracker) setLabels(ctx context.Context, pool *Pool, labels map[string]string) error {
	lacksName := !pool.labelled && kubemeta.CheckValue(pool.Name) == nil
	if maps.Equal(labels, pool.Labels) && !lacksName && !pool.marksInLabels {
		return nil
	}
	request := &k8s.SetPoolLabelsRequest{Region: pool.Cluster.Region, PoolID: pool.ID, Labels: withName(labels, pool.Name)}
	maps.Copy(request.Labels, pool.unknown.labels)
	return send(ctx, t, "set the labels of", pool, t.api.SetPoolLabels, request)
}

func (t *tracker) setTaints(ctx context.Context, pool *Pool, taints []kubemeta.Taint, retired bool) error {
	if slices.Equal(taints, pool.Taints) && retired == pool.retired {
		return nil
	}
	request := &k8s.SetPoolTaintsRequest{Region: pool.Cluster.Region, PoolID: pool.ID, Taints: append(apiTaints(taints), pool.unknown.taints...)}
	if retired {
		request.Taints = append(request.Taints, &k8s.CoreV1Taint{Key: retiredTaint, Value: "true", Effect: k8s.CoreV1TaintEffectPreferNoSchedule})
	}
	return send(ctx, t, "set the taints of", pool, t.api.SetPoolTaints, request)
}

func (t *tracker) patch(ctx context.Context, pool *Pool, patch *k8s.UpdatePoolRequest) error {
	verb := "update"
	if added := int(pick.Value(patch.Size)) - pool.Size; added > 0 {
		verb = fmt.Sprintf("add %s of type %s in %s to", problem.Count(added, "node"), scaleway.InstanceType(pool.NodeType), pool.Zone)
	}
	write := func(ctx context.Context) error { return send(ctx, t, verb, pool, t.api.UpdatePool, patch) }
	moved := func(ctx context.Context) (bool, error) {
		now, err := t.reread(ctx, pool.ID)
		return err == nil && (now == nil || now.Size != pool.Size), err
	}
	if patch.Size == nil && patch.MinSize == nil && patch.MaxSize == nil {
		return write(ctx)
	}
	var err error
	if patch.Size != nil {
		// Repeating an absolute size could undo the autoscaler.
		err = t.waiter.WriteOnce(ctx, write, moved)
	} else {
		err = write(ctx)
	}
	if err != nil && !cloudapi.IsTransient(err) {
		if changed, _ := moved(ctx); changed {
			return errMoved // the bounds may have been refused for a size that we had not seen
		}
	}
	return err
}

func send[Request any](ctx context.Context, t *tracker, verb string, pool *Pool, method func(*Request, ...scw.RequestOption) (*k8s.Pool, error), request *Request) error {
	return t.whileBusy(ctx, pool, func() error {
		answer, err := scaleway.Call(ctx, verb+" "+pool.String(), method, request)
		t.written(pool.ID, answer)
		return err
	})
}

func patchFor(pool *Pool, want shape) *k8s.UpdatePoolRequest {
	patch := &k8s.UpdatePoolRequest{
		Autoscaling:     changed(pool.Autoscaling, want.Autoscaling),
		Size:            changed(uint32(pool.Size), uint32(want.Size)),
		Autohealing:     changed(pool.Autohealing, want.Autohealing),
		SecurityGroupID: changed(pool.SecurityGroupID, cmp.Or(want.SecurityGroupID, pool.SecurityGroupID)),
	}
	switch {
	case want.Autoscaling && !pool.Autoscaling:
		patch.MinSize, patch.MaxSize = new(uint32(want.Min)), new(uint32(want.Max))
	case want.Autoscaling:
		patch.MinSize, patch.MaxSize = changed(uint32(pool.Min), uint32(want.Min)), changed(uint32(pool.Max), uint32(want.Max))
	case patch.Size != nil:
		// Without autoscaling, Kapsule pins the bounds to the size and may refuse any others.
		patch.MinSize, patch.MaxSize = patch.Size, patch.Size
	}
	if !slices.Equal(pool.Tags, want.Tags) {
		patch.Tags = &want.Tags
	}
	if !maps.Equal(pool.KubeletArgs, want.KubeletArgs) {
		patch.KubeletArgs = new(orEmpty(want.KubeletArgs))
	}
	if pool.UpgradePolicy != want.UpgradePolicy {
		patch.UpgradePolicy = &k8s.UpdatePoolRequestUpgradePolicy{MaxUnavailable: &want.UpgradePolicy.MaxUnavailable, MaxSurge: &want.UpgradePolicy.MaxSurge}
	}
	if grace := cmp.Or(want.GracePeriod, DefaultGracePeriod); grace != cmp.Or(pool.GracePeriod, DefaultGracePeriod) {
		patch.MaxTerminationGracePeriod = scw.NewDurationFromTimeDuration(grace)
	}
	return patch
}

func changed[T comparable](have, want T) *T {
	if have == want {
		return nil
	}
	return &want
}

// orEmpty matters because the API leaves a null field alone.
func orEmpty(values map[string]string) map[string]string {
	if values == nil {
		return map[string]string{}
	}
	return maps.Clone(values)
}

func withName(labels map[string]string, name string) map[string]string {
	labels = orEmpty(labels)
	labels[nameLabel] = name
	return labels
}

// createPool makes one pool. Names are unique in a cluster, so even a repeated call cannot make two.
func (t *tracker) createPool(ctx context.Context, poolName string, spec Spec, scale Scale, marks ownership.Marks) error {
	if !scale.Autoscaling {
		scale.Min, scale.Max = scale.Size, scale.Size
	}
	request := &k8s.CreatePoolRequest{
		Region: t.ref.Cluster.Region, ClusterID: t.ref.Cluster.ID, Zone: spec.Zone, Name: poolName,
		NodeType: spec.NodeType, ContainerRuntime: k8s.Runtime(spec.ContainerRuntime), PublicIPDisabled: spec.PublicIPDisabled,
		RootVolumeType: k8s.PoolVolumeType(spec.RootVolumeType), RootVolumeSize: changed(0, scw.Size(spec.RootVolumeGB)*scw.GB),
		PlacementGroupID: changed("", spec.PlacementGroupID), PrivateNetworkID: changed("", spec.PrivateNetworkID), SecurityGroupID: changed("", spec.SecurityGroupID),
		Autoscaling: scale.Autoscaling, Size: uint32(scale.Size), MinSize: new(uint32(scale.Min)), MaxSize: new(uint32(scale.Max)),
		Autohealing: spec.Autohealing, Tags: slices.Concat(spec.Tags, marks.Tags()), Labels: withName(spec.Labels, spec.Name),
		Taints: apiTaints(spec.Taints), StartupTaints: apiTaints(spec.StartupTaints), KubeletArgs: orEmpty(spec.KubeletArgs),
		UpgradePolicy: &k8s.CreatePoolRequestUpgradePolicy{MaxUnavailable: &spec.UpgradePolicy.MaxUnavailable, MaxSurge: &spec.UpgradePolicy.MaxSurge},
	}
	if grace := cmp.Or(spec.GracePeriod, DefaultGracePeriod); grace != DefaultGracePeriod {
		request.MaxTerminationGracePeriod = scw.NewDurationFromTimeDuration(grace)
	}
	if len(spec.UserData) > 0 {
		request.UserData = map[string][]byte{}
		for key, value := range spec.UserData {
			request.UserData[key] = []byte(value)
		}
	}
	operation := fmt.Sprintf("create pool %q, of type %s in %s", poolName, scaleway.InstanceType(spec.NodeType), spec.Zone)
	exists := func(ctx context.Context) (bool, error) {
		owned, err := t.look(ctx)
		return slices.ContainsFunc(owned, func(p *Pool) bool { return p.PoolName == poolName }), err
	}
	return t.waiter.WriteOnce(ctx, func(ctx context.Context) error {
		var answer *k8s.Pool
		err := t.waiter.WhileBusy(ctx, func() (err error) {
			answer, err = scaleway.Call(ctx, operation, t.api.CreatePool, request)
			return err
		})
		t.wrote(t.ref.Cluster)
		if err != nil {
			return err
		}
		if answer.ID == "" {
			return cloudapi.WrongObject(operation)
		}
		t.made.Note(answer.ID)
		t.written(answer.ID, answer)
		return nil
	}, exists)
}

// deleteNode drains a node and lowers its pool's size by one. It returns errMoved if the pool was resized while it waited for its turn.
func (s *Service) deleteNode(ctx context.Context, pool *Pool, id, name string) error {
	defer s.wrote(pool.Cluster)
	node := s.node(pool.Cluster, id)
	request := &k8s.DeleteNodeRequest{Region: pool.Cluster.Region, NodeID: id}
	send := func(ctx context.Context) error {
		return s.whileBusy(ctx, pool, func() error {
			_, err := scaleway.Call(ctx, fmt.Sprintf("delete node %q", name), s.api.DeleteNode, request)
			return node.IgnoreIfGone(ctx, s.waiter, err)
		})
	}
	leaving := func(ctx context.Context) (bool, error) {
		now, err := node.Find(ctx, s.waiter)
		return err == nil && (now == nil || now.Status == k8s.NodeStatusDeleting), err
	}
	refusal := s.waiter.WriteOnce(ctx, send, leaving)
	if pool.Autoscaling || pool.Min == 0 || !mayBeBusy(refusal) {
		return refusal
	}
	// Kapsule lowers a fixed pool's bounds with its size. Where it does not, the floor may be what is in the way.
	lowerFloor := &k8s.UpdatePoolRequest{Region: pool.Cluster.Region, PoolID: pool.ID, MinSize: new(uint32(0))}
	if _, err := scaleway.Call(ctx, "lower the floor of "+pool.String(), s.api.UpdatePool, lowerFloor); err != nil {
		return refusal
	}
	return s.waiter.WriteOnce(ctx, send, leaving)
}

// deletePools deletes the pools that doomed picks, and waits until they are gone.
func (t *tracker) deletePools(ctx context.Context, doomed func(*Pool) bool) error {
	ordered := map[string]bool{}
	return t.waiter.Until(ctx, func(ctx context.Context) (pending string, err error) {
		owned, err := t.look(ctx)
		for _, pool := range pick.Where(owned, doomed) {
			if pool.Status == k8s.PoolStatusLocked {
				return "", errors.New(pool.trouble())
			}
			pending = pool.String() + " to be deleted"
			if pool.deleting() || ordered[pool.ID] {
				continue
			}
			refusal := t.deletePool(ctx, pool)
			if refusal != nil && !errors.Is(refusal, errMoved) {
				return "", cloudapi.Permanent(refusal)
			}
			ordered[pool.ID] = refusal == nil
		}
		return pending, err
	})
}

func (t *tracker) deletePool(ctx context.Context, pool *Pool) error {
	t.made.Forget(pool.ID)
	refusal := send(ctx, t, "delete", pool, t.api.DeletePool, &k8s.DeletePoolRequest{Region: pool.Cluster.Region, PoolID: pool.ID})
	if refusal == nil {
		return nil
	}
	// A repeat after a lost answer may be refused because the first took effect.
	now, err := t.reread(ctx, pool.ID)
	if err == nil && (now == nil || now.deleting()) {
		return nil
	}
	return errors.Join(refusal, err)
}
