package kapsule

import (
	"context"
	"fmt"
	"slices"

	k8s "github.com/scaleway/scaleway-sdk-go/api/k8s/v1"

	"github.com/kubepool/terraform-provider-kubepool/internal/lifecycle"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
	"github.com/kubepool/terraform-provider-kubepool/internal/pick"
)

// tracker follows one resource's pools through an apply. It polls the shared
// list, and reads a pool by itself for as long as the list may be behind.
type tracker struct {
	*Service
	ref Ref
	// run is this operation's, once it has been announced.
	run ownership.Run
	// bearers are the pools that it has been written on.
	bearers map[string]bool
	// known holds the latest read of each pool that was ours; nil for one that is gone.
	known map[string]*k8s.Pool
	// confirmed pools are those that the list has caught up with.
	confirmed map[string]bool
	order     []string
}

func (s *Service) track(ref Ref) *tracker {
	t := &tracker{Service: s, ref: ref, known: map[string]*k8s.Pool{}, confirmed: map[string]bool{}, bearers: map[string]bool{}}
	t.order = ref.ids()
	return t
}

// owned gives the pools as last read.
func (t *tracker) owned() Owned {
	var pools []*k8s.Pool
	for _, id := range t.order {
		if pool := t.known[id]; pool != nil {
			pools = append(pools, pool)
		}
	}
	return t.ref.collect(pools)
}

// look reads the pools afresh.
func (t *tracker) look(ctx context.Context) (Owned, error) {
	pools, err := emptyIfClusterGone(t.pools.Fresh(ctx, t.ref.Cluster))
	if err != nil {
		return nil, err
	}
	t.ref = t.ref.finding(pools)
	listed := map[string]*k8s.Pool{}
	for _, p := range pools {
		if listed[p.ID] = p; t.ref.owns(p) && !slices.Contains(t.order, p.ID) {
			t.order = append(t.order, p.ID)
		}
	}
	for _, id := range t.order {
		if pool, read := t.known[id]; read && pool == nil && listed[id] == nil {
			continue
		}
		if t.confirmed[id] && listed[id] != nil {
			t.known[id] = listed[id]
			continue
		}
		direct, err := t.getPool(ctx, t.ref.Cluster, id)
		if err != nil {
			return nil, err
		}
		t.known[id] = direct
		t.confirmed[id] = direct != nil && listed[id] != nil && agree(direct, listed[id])
	}
	return t.owned(), nil
}

func agree(a, b *k8s.Pool) bool {
	return pick.Value(a.UpdatedAt).Equal(pick.Value(b.UpdatedAt)) && a.Status == b.Status && slices.Equal(a.Tags, b.Tags) &&
		a.Autoscaling == b.Autoscaling && a.Size == b.Size && a.MinSize == b.MinSize && a.MaxSize == b.MaxSize
}

// reread gives a pool as it is now, to decide a write on, or nil when it is gone or no longer ours.
func (t *tracker) reread(ctx context.Context, id string) (*Pool, error) {
	pool, err := t.getPool(ctx, t.ref.Cluster, id)
	if err != nil {
		return nil, err
	}
	t.known[id], t.confirmed[id] = pool, false
	now := t.pool(id)
	if now == nil {
		return nil, nil
	}
	found := lifecycle.AnnouncementIn(now.Marks)
	found.Blank = found.Blank || !t.bearers[id]
	if found.Overtakes(t.run) {
		return nil, ownership.Overtaken{What: fmt.Sprintf("pool %q", now.Name)}
	}
	return now, nil
}

func (t *tracker) pool(id string) *Pool {
	for _, pool := range t.owned() {
		if pool.ID == id {
			return pool
		}
	}
	return nil
}

// written notes a write to a pool, with the API's answer if there was one.
func (t *tracker) written(id string, answer *k8s.Pool) {
	t.wrote(t.ref.Cluster)
	t.ref = t.ref.with(id)
	if !slices.Contains(t.order, id) {
		t.order = append(t.order, id)
	}
	if t.confirmed[id] = false; answer != nil && answer.ID == id {
		t.known[id] = answer
	}
}
