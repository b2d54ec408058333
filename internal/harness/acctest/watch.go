package acctest

import (
	"fmt"
	"sync"

	"github.com/kubepool/terraform-provider-kubepool/internal/sim/core"
)

// Watch runs check after every request to the simulator. The function
// that it returns ends the watch, and returns the first error of check.
func (w *Workspace) Watch(check func() error) (stop func() error) {
	var mu sync.Mutex
	var first error
	remove := w.After(func(call core.Call) {
		err := check()
		mu.Lock()
		defer mu.Unlock()
		if err != nil && first == nil {
			first = fmt.Errorf("after %s %s %s: %w", call.Method, call.Path, call.Body, err)
		}
	})
	return func() error {
		remove()
		mu.Lock()
		defer mu.Unlock()
		return first
	}
}

// When runs act once, after the first request that leaves the condition true and before the provider hears its answer.
func (w *Workspace) When(condition func() bool, act func()) {
	var once sync.Once
	w.After(func(core.Call) {
		if condition() {
			once.Do(act)
		}
	})
}
