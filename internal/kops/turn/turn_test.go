package turn

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"
)

const lease = 2 * time.Minute

// server is a group's one server. A group between a delete and a create has none.
type server struct {
	exists, healthy bool
	claim           *Claim
}

// stage is how far a run has come. Each call of step is one request to the cloud.
type stage int

const (
	beginLook stage = iota
	readPeers
	readOwn
	writeClaim
	eraseClaim
	powerOff
	deleteServer
	createServer
	boot
	release
	ended
)

type process struct {
	Contender
	group   int
	stage   stage
	own     Claim
	written time.Time
	// renews is set while the run keeps its claim alive, and drained once it has passed for the first time.
	renews, drained bool
	view            View
	unread          []int
	// clock is how far this process's clock is off. It does nothing before pausedUntil.
	clock       time.Duration
	pausedUntil time.Time
}

type world struct {
	random    *rand.Rand
	now       time.Time
	servers   []server
	processes []*process
	replaced  map[int]bool
	// blind makes every process miss the others' claims, which shows that the test can fail.
	blind bool
}

func (w *world) start(group int) {
	p := &process{group: group, clock: time.Duration(w.random.IntN(7200)-3600) * time.Second}
	p.own = Claim{Token: fmt.Sprint(w.random.Uint32()), Lease: lease}
	switch own := w.servers[group]; {
	case !own.exists:
		p.stage, p.own.Rank = createServer, Holding
	case !own.healthy:
		p.stage, p.own.Rank, p.renews = boot, Holding, true
	}
	w.processes[group] = p
}

func (w *world) write(p *process) {
	p.own.Renewal++
	p.written, p.renews = w.now.Add(p.clock), true
	w.servers[p.group].claim = new(Parse(p.own.String()))
}

func (w *world) step(p *process) {
	own, now := &w.servers[p.group], w.now.Add(p.clock)
	if p.renews && own.exists && now.Sub(p.written) > p.own.RenewEvery() && w.random.IntN(2) == 0 {
		w.write(p)
		return
	}
	switch p.stage {
	case beginLook:
		p.view = View{Began: now, Healthy: true, Own: p.own, Written: p.written}
		p.unread, p.stage = w.random.Perm(len(w.servers)), readPeers
	case readPeers:
		w.readPeer(p)
	case readOwn:
		p.view.Ended, p.view.Standing = now, own.claim != nil && own.claim.Token == p.own.Token
		w.move(p)
	case writeClaim:
		w.write(p)
		p.stage = beginLook
	case eraseClaim:
		own.claim, p.renews, p.own.Rank, p.stage = nil, false, Asking, beginLook
	case powerOff:
		p.stage = beginLook
		if now.Before(p.own.ActBy(p.view.Written)) {
			own.healthy, p.stage = false, deleteServer
		}
	case deleteServer:
		*own, p.stage = server{}, createServer
	case createServer:
		own.exists, p.stage = true, boot
		w.write(p)
	case boot:
		if w.random.IntN(20) == 0 {
			own.healthy, w.replaced[p.group], p.stage = true, true, release
		}
	case release:
		own.claim, p.renews, p.stage = nil, false, ended
	case ended:
	}
}

func (w *world) readPeer(p *process) {
	group := p.unread[0]
	p.unread = p.unread[1:]
	if len(p.unread) == 0 {
		p.stage = readOwn
	}
	if group == p.group {
		return
	}
	peer := w.servers[group]
	p.view.Healthy, p.view.Vacant = p.view.Healthy && peer.healthy, p.view.Vacant || !peer.exists
	if peer.claim != nil && !w.blind {
		p.view.Claims = append(p.view.Claims, *peer.claim)
	}
}

func (w *world) move(p *process) {
	switch p.Next(p.view) {
	case Wait:
		p.stage = beginLook
	case Write:
		p.stage = writeClaim
	case Withdraw:
		p.stage = eraseClaim
	case Refuse:
		p.stage = release
	case Pass:
		p.stage = powerOff
		if !p.drained {
			p.drained, p.own.Rank, p.stage = true, Holding, writeClaim
		}
	}
}

// play replaces every group's server. The first faults moves may kill a process, or pause it for longer than its lease.
// A process that has ended with its work undone is started again, as a user would. It returns how often that was.
func play(seed uint64, faults int, blind bool) (restarts int, err error) {
	random := rand.New(rand.NewPCG(seed, 0))
	groups := 2 + random.IntN(4)
	w := &world{random: random, now: time.Unix(1e9, 0), processes: make([]*process, groups), replaced: map[int]bool{}, blind: blind}
	for group := range groups {
		w.servers = append(w.servers, server{exists: true, healthy: true})
		w.start(group)
	}
	for move := 0; len(w.replaced) < groups; move++ {
		w.now = w.now.Add(time.Duration(random.IntN(400)) * time.Millisecond)
		p := w.processes[random.IntN(groups)]
		switch fault := random.IntN(150); {
		case move > 200_000:
			return restarts, fmt.Errorf("only %d of %d servers were replaced", len(w.replaced), groups)
		case w.now.Before(p.pausedUntil):
		case p.stage == ended && !w.replaced[p.group]:
			restarts++
			w.start(p.group)
		case move < faults && fault < 2:
			p.pausedUntil = w.now.Add(time.Duration(random.Int64N(int64(3 * lease))))
			if fault == 0 {
				p.stage, p.renews = ended, false
			}
		default:
			w.step(p)
		}
		out := 0
		for _, s := range w.servers {
			if !s.healthy {
				out++
			}
		}
		if out > 1 {
			return restarts, fmt.Errorf("%d servers are out after %d moves", out, move)
		}
	}
	return restarts, nil
}

func TestRunsThatStartTogetherAllGetTheirTurn(t *testing.T) {
	for seed := range uint64(500) {
		if restarts, err := play(seed, 0, false); err != nil || restarts > 0 {
			t.Fatalf("seed %d: %d runs were refused, and the error is %v", seed, restarts, err)
		}
	}
}

func TestOneServerIsOutAtATimeThoughRunsAreKilledOrPaused(t *testing.T) {
	for seed := range uint64(1500) {
		if _, err := play(seed, 5000, false); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
}

func TestHealthChecksAloneLetTwoServersGo(t *testing.T) {
	for seed := range uint64(100) {
		if _, err := play(seed, 0, true); err != nil {
			return
		}
	}
	t.Error("the interleavings never overlap, so the other tests prove nothing")
}

func TestAClaimReadsBackFromItsTag(t *testing.T) {
	for text, want := range map[string]Claim{
		"holding-1f2e-7-2m0s": {Rank: Holding, Token: "1f2e", Renewal: 7, Lease: 2 * time.Minute},
		"asking-1f2e-1-900h":  {Rank: Asking, Token: "1f2e", Renewal: 1, Lease: maxLease},
		"something-new":       {Rank: Destroying, Token: "something-new", Lease: maxLease},
	} {
		if got := Parse(text); got != want {
			t.Errorf("%s: got %+v, want %+v", text, got, want)
		}
	}
}
