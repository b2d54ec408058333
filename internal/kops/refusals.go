package kops

import (
	"context"
	"errors"
	"net/http"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
)

// IsRefusal reports a write turned down in a way that can mean "not in this state". The status of that is not documented.
func IsRefusal(err error) bool {
	api, ok := errors.AsType[*cloudapi.Error](err)
	return ok && !cloudapi.IsQuota(err) && !cloudapi.HasType(err, "out_of_stock") &&
		(api.Status == http.StatusBadRequest || api.Status == http.StatusConflict || api.Status == http.StatusPreconditionFailed)
}

// Refusals lets a wait repeat a write that was refused just after a read said that it could be made.
type Refusals int

// Tolerate drops the first few refusals, and passes on any other error. It always drops
// the answer of a busy object, so that the wait goes on until the operation's timeout.
func (r *Refusals) Tolerate(err error) error {
	const tolerated = 5
	if cloudapi.IsBusy(err) {
		return nil
	}
	if IsRefusal(err) && *r < tolerated {
		*r++
		return nil
	}
	return err
}

// RetryWhileBusy repeats a write for as long as the API answers that its object is in the middle
// of another change. Such an answer means that nothing was done, so even a create may be repeated.
func RetryWhileBusy(ctx context.Context, waiter cloudapi.Waiter, operation string, write func() error) error {
	// The write's error is kept from the waiter, which would also repeat a write whose outcome is unknown.
	var writeErr error
	waitErr := waiter.Until(ctx, func(context.Context) (string, error) {
		writeErr = write()
		if cloudapi.IsBusy(writeErr) {
			return "another change to end, in order to " + operation, nil
		}
		return "", nil
	})
	if waitErr != nil {
		return waitErr
	}
	return writeErr
}
