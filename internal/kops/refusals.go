package kops

import (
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
