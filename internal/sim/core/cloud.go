// Package core is what every simulated product shares: routing, the lock, the
// clock, modes, faults, quotas, the request log and the inventory.
//
// It has two faces. Cloud is for tests and takes the lock by itself. World is
// for products and needs the lock held, as it is in every handler, every
// scheduled transition and after Cloud.Lock.
package core

import (
	"math/rand/v2"
	"net/http"
	"sync"
	"time"
)

// The account that owns whatever is created without naming a project.
const (
	ProjectID      = "00000000-0000-4000-8000-000000000001"
	OrganizationID = "00000000-0000-4000-8000-000000000002"
)

// Options configure a simulator. The zero value runs in real time.
type Options struct {
	// Speed divides every transition time. Zero means 1.
	Speed float64
	// Step detaches the clock from wall time: each API request moves it by
	// Step, so a client sees transient states and yet never has to wait.
	Step time.Duration
	// Frozen detaches the clock from wall time, so that only Advance (and Step) moves it.
	Frozen bool
	// Behind starts the clock that long before wall time, so that what is made first is old.
	Behind time.Duration
	// Latency is wall time added to each API request. Speed does not divide it.
	Latency time.Duration
	// Seed fixes IDs and every random choice.
	Seed uint64
	// Modes choose among behaviours that the real APIs might have.
	Modes Modes
}

// Cloud serves the simulated APIs and holds the controls that are not tied to one product.
type Cloud struct {
	mu    sync.Mutex
	world *World

	api, control *http.ServeMux
	closed       chan struct{}
	closeOnce    sync.Once

	latency          time.Duration
	faults           []*armedFault
	lastID           int
	before, after    []hook
	log              []Call
	requests, writes int
	windows          map[string]rateWindow
	inventories      []func() []Item
}

// World is the state that products share. Its methods need the lock.
type World struct {
	clock
	// Modes is read-only for products.
	Modes Modes
	// Rand is the seeded source for every random choice.
	Rand *rand.Rand

	pageCap   int
	listLag   time.Duration
	quotas    map[string]int
	usage     []func(quota string) int
	managed   []func() []ManagedServer
	onRequest []func()
	publicIPs uint32
}

// New returns a cloud with no products. It panics on a mode value that does not exist.
func New(o Options) *Cloud {
	c := &Cloud{
		world: &World{
			clock:   newClock(o),
			Rand:    rand.New(rand.NewPCG(o.Seed, 1)), // Runs must be repeatable.
			listLag: DefaultListLag,
			quotas:  map[string]int{},
		},
		api:     http.NewServeMux(),
		control: http.NewServeMux(),
		closed:  make(chan struct{}),
		latency: o.Latency,
		windows: map[string]rateWindow{},
	}
	c.UpdateModes(func(m *Modes) { *m = o.Modes })
	c.routeControls()
	c.HandleOpen("/", func(*Request) (any, error) { return nil, Message(http.StatusNotFound, "Not Found") })
	c.HandleOpen("GET /metadata", func(*Request) (any, error) {
		return map[string]string{"platform": "external", "partition": "scw", "domain": "scw.eu"}, nil
	})
	return c
}

// World returns the shared state, for a product to keep.
func (c *Cloud) World() *World { return c.world }

// Lock takes the one lock and runs the transitions that are due.
// A product's test control starts with: defer cloud.Lock()()
func (c *Cloud) Lock() (unlock func()) {
	c.mu.Lock()
	c.world.settle()
	return c.mu.Unlock
}

// Close releases the requests that are hanging or delayed, so that a server can shut down.
func (c *Cloud) Close() { c.closeOnce.Do(func() { close(c.closed) }) }

// SetLatency changes the wall time added to each API request.
func (c *Cloud) SetLatency(d time.Duration) {
	defer c.Lock()()
	c.latency = d
}

// OnRequest registers f to run under the lock before each API request is handled.
func (w *World) OnRequest(f func()) { w.onRequest = append(w.onRequest, f) }
