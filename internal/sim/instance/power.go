package instance

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

// State is the state of a server.
type State string

// The states of a server.
const (
	Stopped        State = "stopped"
	Starting       State = "starting"
	Running        State = "running"
	Stopping       State = "stopping"
	StoppedInPlace State = "stopped in place"
	Locked         State = "locked"
)

// Medians of the recordings, but for the last two, which are guesses.
const (
	poweronBlockTime    = 5 * time.Second
	poweronLocalTime    = 16 * time.Second
	poweroffBlockTime   = 36 * time.Second
	poweroffLocalTime   = 20 * time.Second
	poweroffInPlaceTime = 5 * time.Second
	stopInPlaceTime     = 44 * time.Second
	terminateTime       = 5 * time.Second
	dynamicIPLossTime   = 3 * time.Second
	rebootTime          = 10 * time.Second
	firstBootTime       = 2 * time.Minute
)

const terminating = "terminating"

func (a *API) allowedActions(s *server) []string {
	if a.attaching(s) {
		return []string{}
	}
	switch s.state {
	case Stopped:
		return []string{"poweron", "backup"}
	case Starting, Stopping:
		return []string{"stop_in_place", "backup"}
	case Running:
		return []string{"poweroff", "terminate", "reboot", "stop_in_place", "backup"}
	case StoppedInPlace:
		return []string{"poweron", "poweroff", "terminate", "reboot", "backup"}
	default:
		return []string{}
	}
}

// task is the stub that the real API returns in place of something to poll.
type task struct {
	ID           string  `json:"id"`
	Description  string  `json:"description"`
	Status       string  `json:"status"`
	From         string  `json:"href_from"`
	Result       string  `json:"href_result"`
	StartedAt    string  `json:"started_at"`
	TerminatedAt *string `json:"terminated_at"`
	Progress     int     `json:"progress"`
	Zone         string  `json:"zone"`
}

func (a *API) act(r *core.Request, s *server) (any, error) {
	var body struct {
		Action string `json:"action"`
	}
	if err := r.Decode(&body); err != nil {
		return nil, err
	}
	action := cmp.Or(body.Action, "poweron")
	run := map[string]func(*server){
		"poweron": a.poweron, "poweroff": a.poweroff, "stop_in_place": a.stopInPlace, "reboot": a.reboot, "terminate": a.terminate,
	}[action]
	switch {
	case run == nil:
		return nil, core.Invalid("action", "the simulator has no action %s", action)
	case !slices.Contains(a.allowedActions(s), action):
		return nil, a.refuse(s, "cannot "+action+" an instance that is "+string(s.state))
	case action == "terminate" && s.protected:
		return nil, errProtected()
	case action == "poweron" && s.volumes[rootKey].id == "":
		return nil, core.Invalid("volumes", "the instance has no root volume")
	case action == "poweron" && a.world.Modes.StockFailure == core.StockFailsAtCreate && !a.place(s):
		return nil, core.OutOfStock(s.machine.Name)
	case s.detail != terminating:
		run(s)
	}
	return core.Response{Status: http.StatusAccepted, Body: wrap("task", task{
		ID: "00000000-0000-0000-0000-000000000000", Description: "fake task", Status: "pending",
		From: "/servers/" + s.id + "/action", Result: "/servers/" + s.id, StartedAt: date(a.world.Now()), Zone: s.zone,
	})}, nil
}

// place takes a machine from the stock, unless the server has one.
func (a *API) place(s *server) bool {
	s.placed = s.placed || a.uses.Catalog.Take(s.zone, s.machine.Name)
	return s.placed
}

// enter changes the state, which cancels whatever was to follow the last one.
func (a *API) enter(s *server, state State, detail string) {
	s.state, s.detail, s.since, s.modifiedAt = state, detail, a.world.Now(), a.world.Stamp()
	s.epoch++
	if state == Stopped {
		s.placed = false
	}
	a.settleDynamicIP(s)
}

func (a *API) then(s *server, d time.Duration, next func()) {
	epoch := s.epoch
	a.world.After(d, func() {
		if s.epoch == epoch {
			next()
		}
	})
}

func (s *server) byRoot(block, local time.Duration) time.Duration {
	if s.volumes[rootKey].local != nil {
		return local
	}
	return block
}

func (a *API) poweron(s *server) {
	placed := a.place(s)
	a.enter(s, Starting, "allocating node")
	rule := a.bootRuleFor(s)
	s.stalled = rule.Stall
	if s.stalled {
		return
	}
	a.then(s, s.byRoot(poweronBlockTime, poweronLocalTime), func() {
		if placed && !rule.Fail {
			a.boot(s)
		} else {
			a.enter(s, Stopped, "")
		}
	})
}

func (a *API) boot(s *server) {
	a.enter(s, Running, "booting kernel")
	a.then(s, firstBootTime, func() { s.userData["ssh-host-fingerprints"] = []byte("256 SHA256:simulated (ED25519)\n") })
}

func (a *API) poweroff(s *server) {
	d := s.byRoot(poweroffBlockTime, poweroffLocalTime)
	if s.state == StoppedInPlace {
		d = poweroffInPlaceTime
	}
	a.enter(s, Stopping, "stopping")
	a.then(s, dynamicIPLossTime, func() { s.dynamicIP = nil })
	a.then(s, d, func() { a.enter(s, Stopped, "") })
}

func (a *API) stopInPlace(s *server) {
	a.enter(s, Stopping, "stopping in place")
	a.then(s, stopInPlaceTime, func() { a.enter(s, StoppedInPlace, "stopped in place") })
}

func (a *API) reboot(s *server) {
	a.enter(s, Stopping, "rebooting")
	a.then(s, rebootTime, func() { a.poweron(s) })
}

func (a *API) terminate(s *server) {
	a.enter(s, Stopping, terminating)
	a.then(s, terminateTime, func() { a.remove(s, true) })
}
