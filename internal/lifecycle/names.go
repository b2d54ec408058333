package lifecycle

import (
	"cmp"
	"context"

	"github.com/kubepool/terraform-provider-kubepool/internal/ownership"
)

// When a pool moves to another address and keeps its name, as with a new for_each key,
// Terraform destroys the old resource and creates the new one at the same time.

// noteDestroy makes creates of the job's name wait until done is called.
func (s *Shared) noteDestroy(job Job) (done func()) {
	s.destroying.Store(job.Name, true)
	return func() { s.destroying.Delete(job.Name) }
}

// adoptWhenFree is the first Adopt of a create. If the name is taken, it gives a destroy a short while to begin, and then waits for its end.
func adoptWhenFree[Live any](ctx context.Context, shared *Shared, driver Driver[Live]) error {
	job := driver.Job()
	var refusal error
	_, err := job.Waiter.Appears(ctx, func(poll context.Context) (bool, error) {
		err := job.Waiter.Until(poll, func(context.Context) (string, error) {
			if _, busy := shared.destroying.Load(job.Name); busy {
				return "the " + job.What + " that has the same name to be destroyed", nil
			}
			return "", nil
		})
		if err != nil {
			return false, err
		}
		_, refusal = driver.Adopt(ctx, false)
		return !ownership.IsNameTaken(refusal), nil
	})
	return cmp.Or(refusal, err)
}
