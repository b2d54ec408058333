package cloudapi

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"
)

func TestAnObjectIsGoneOnlyWhenAReadAndAListAgree(t *testing.T) {
	notFound := &Error{Status: http.StatusNotFound, Message: "whatever the wording"}
	forbidden := &Error{Status: http.StatusForbidden, Type: "permissions_denied", Message: "no permission"}
	proxyPage := &Error{Status: http.StatusNotFound, Message: "a proxy's page", garbled: true}
	for name, c := range map[string]struct {
		// The last read and the last list are repeated for ever.
		reads     []error
		lists     []bool
		listErr   error
		wantFound bool
		wantErr   string
	}{
		"a read that succeeds needs no list":   {reads: []error{nil}, listErr: forbidden, wantFound: true},
		"404 and not listed":                   {reads: []error{notFound}, lists: []bool{false}},
		"403 and not listed":                   {reads: []error{forbidden}, lists: []bool{false}},
		"404 and a list that catches up":       {reads: []error{notFound}, lists: []bool{true, true, false}},
		"one 404 for an object that is listed": {reads: []error{notFound, nil}, lists: []bool{true}, wantFound: true},
		"404 and listed for good":              {reads: []error{notFound}, lists: []bool{true}, wantErr: "still lists pool 1"},
		"403 and listed for good":              {reads: []error{forbidden}, lists: []bool{true}, wantErr: "no permission"},
		"403 and a list that is refused too":   {reads: []error{forbidden}, listErr: forbidden, wantErr: "cannot tell whether pool 1 still exists"},
		"a 404 that is not the API's":          {reads: []error{proxyPage}, lists: []bool{false}, wantErr: "a proxy's page"},
	} {
		t.Run(name, func(t *testing.T) {
			reads, lists := 0, 0
			object := Object[string]{
				Name: "pool 1",
				Read: func(context.Context) (*string, error) {
					reads++
					if err := c.reads[min(reads, len(c.reads))-1]; err != nil {
						return nil, err
					}
					return new("the pool"), nil
				},
				Listed: func(context.Context) (bool, error) {
					if c.listErr != nil {
						return false, c.listErr
					}
					lists++
					return c.lists[min(lists, len(c.lists))-1], nil
				},
			}
			found, err := object.Find(t.Context(), Waiter{Interval: time.Microsecond})
			if (found != nil) != c.wantFound {
				t.Errorf("found = %t, want %t", found != nil, c.wantFound)
			}
			if (err != nil) != (c.wantErr != "") || err != nil && !strings.Contains(err.Error(), c.wantErr) {
				t.Errorf("error = %v, want %q", err, c.wantErr)
			}
			if IsMissing(err) {
				t.Errorf("the error %q could pass for a deleted object", err)
			}
		})
	}
}
