package ownership

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Run names one operation that adds or removes a pool's members. It is written "<order>-<token>". Empty is no run.
type Run string

// NewRun names a run that is newer than the one found, whatever the clocks of the two machines say.
func NewRun(found Run, now time.Time) Run {
	return Run(fmt.Sprintf("%d-%s", max(now.UnixMilli(), found.order()+1), NewToken()[:8]))
}

func (r Run) order() int64 {
	text, _, _ := strings.Cut(string(r), "-")
	order, err := strconv.ParseInt(text, 10, 48)
	if err != nil {
		return 0
	}
	return order
}

// Compare orders runs from the oldest to the newest. No run comes first.
func (r Run) Compare(other Run) int {
	return cmp.Or(cmp.Compare(r.order(), other.order()), cmp.Compare(r, other))
}

// Newest returns the newer of two runs.
func (r Run) Newest(other Run) Run {
	if r.Compare(other) < 0 {
		return other
	}
	return r
}

// YieldTo returns Overtaken if this run has been announced and the one found is newer. what names the pool.
func (r Run) YieldTo(found Run, what string) error {
	if r != "" && found.Compare(r) > 0 {
		return Overtaken{What: what}
	}
	return nil
}

// Overtaken is the error of a run that has stopped for a newer one. It must write nothing more to the pool.
type Overtaken struct {
	What string
	// Ended is set if the newer run is known to be over.
	Ended bool
}

func (o Overtaken) Error() string {
	return "A newer run has taken over " + o.What + ", so this one has stopped. That may be another apply, a destroy or an action, " +
		"from this state or from a copy of it. Let it finish, and then plan again."
}

// IsOvertaken reports whether err holds an Overtaken.
func IsOvertaken(err error) bool {
	_, is := errors.AsType[Overtaken](err)
	return is
}

// UnfinishedRun is the entry of unfinished_work for a pool that bears a run's announcement.
const UnfinishedRun = "another run is adding or removing members, or was killed while it did"
