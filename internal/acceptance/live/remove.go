package live

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// Remove deletes the listed objects that belong to a run of the tests, and waits until they are gone.
// A cloud refuses to delete what is busy or in use, so each poll tries again whatever is still there.
func (a *Account) Remove(ctx context.Context, list Lister, log io.Writer) error {
	announced := map[string]bool{}
	return a.Wait(ctx, LongWait, func() error {
		objects, err := list(ctx)
		problems := []error{err}
		for _, object := range slices.DeleteFunc(objects, func(o Object) bool { return o.Run == "" }) {
			if !announced[object.ID] {
				announced[object.ID] = true
				fmt.Fprintf(log, "Removing %s\n", object)
			}
			problems = append(problems, fmt.Errorf("%s is still there", object))
			if object.remove != nil {
				problems = append(problems, object.remove(ctx))
			}
		}
		return errors.Join(problems...)
	})
}

// Clean removes the objects of every run, from each area whose variables are set.
func (a *Account) Clean(ctx context.Context, log io.Writer) error {
	var problems []error
	searched := false
	for _, area := range []Area{Kapsule, Kops, Exoscale} {
		missing := a.Missing(area.Needs...)
		if len(missing) > 0 {
			fmt.Fprintf(log, "%s: not searched, for want of %s\n", area.Name, strings.Join(missing, " and "))
			continue
		}
		searched = true
		if err := a.cleanArea(ctx, area, log); err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", area.Name, err))
			continue
		}
		fmt.Fprintf(log, "%s: nothing of the tests is left\n", area.Name)
	}
	if !searched {
		return errors.New("nothing was searched; set the same variables as for make testacc")
	}
	return errors.Join(problems...)
}

func (a *Account) cleanArea(ctx context.Context, area Area, log io.Writer) error {
	list, err := area.Open(a)
	if err != nil {
		return err
	}
	// A wrong key is reported now, and not after twenty minutes of retries.
	objects, err := list(ctx)
	if err != nil && len(objects) == 0 {
		return err
	}
	return a.Remove(ctx, list, log)
}
