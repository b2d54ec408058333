package group

import (
	"context"
	"sync"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/kubepool/terraform-provider-kubepool/internal/kops"
	"github.com/kubepool/terraform-provider-kubepool/internal/kops/turn"
	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
)

// claim keeps a run's claim to the control-plane turn on its group's server. See package turn.
type claim struct {
	service *Service
	scope   kops.Scope

	// mu is held during a write, since renewals run beside the operation.
	mu sync.Mutex
	turn.Claim
	// server bears the claim, or is empty. written is when the last write that succeeded began.
	server  string
	written time.Time
	// stopRenewing is nil unless renewals are running.
	stopRenewing func()
}

func (s *Service) newClaim(scope kops.Scope) *claim {
	return &claim{service: s, scope: scope, Claim: turn.Claim{Token: ownership.NewToken()[:8], Lease: turn.Lease(s.kops.Waiter.Interval)}}
}

func (c *claim) current() (now turn.Claim, written time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.Claim, c.written
}

func (c *claim) isOn(tags []string) bool { return turn.Parse(readMarks(tags).turn).Token == c.Token }

// put writes the claim on a server, over any that an earlier run has left, and renews it until drop is called.
func (c *claim) put(ctx context.Context, server string, rank turn.Rank) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.server, c.Rank = server, rank
	if c.stopRenewing == nil {
		renewing, stop := context.WithCancel(ctx)
		var renewer sync.WaitGroup
		interval := c.RenewEvery()
		renewer.Go(func() { c.renewUntilStopped(renewing, interval) })
		c.stopRenewing = func() {
			stop()
			renewer.Wait()
		}
	}
	return c.write(ctx, true)
}

func (c *claim) renewUntilStopped(ctx context.Context, interval time.Duration) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			c.renew(ctx, interval)
		}
	}
}

// renew may fail: the claim then lapses, and the run finds that out before it powers anything off.
func (c *claim) renew(ctx context.Context, limit time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if ctx.Err() != nil {
		return
	}
	// A write that was cut off could still land after the claim has been dropped.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), limit)
	defer cancel()
	if err := c.write(ctx, false); err != nil {
		tflog.Warn(ctx, "The claim to the control-plane turn was not renewed: "+err.Error())
	}
}

func (c *claim) write(ctx context.Context, overOthers bool) error {
	began, ours := time.Now(), false
	c.Renewal++
	_, err := c.service.remarkNow(ctx, c.scope.Lookup(c.server), func(m *marks) {
		ours = overOthers || m.turn == "" || turn.Parse(m.turn).Token == c.Token
		if ours {
			m.turn = c.String()
		}
	})
	if ours && err == nil {
		c.written = began
	}
	return err
}

// drop erases the claim, unless a newer run has put its own there.
func (c *claim) drop(ctx context.Context) error {
	if c.stopRenewing == nil {
		return nil
	}
	c.stopRenewing()
	c.stopRenewing, c.Rank, c.written = nil, turn.Asking, time.Time{}
	_, err := c.service.remarkNow(ctx, c.scope.Lookup(c.server), func(m *marks) {
		if turn.Parse(m.turn).Token == c.Token {
			m.turn = ""
		}
	})
	return err
}
