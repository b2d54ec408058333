package kubeapi

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/hashicorp/terraform-plugin-log/tflog"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubepool/terraform-provider-kubepool/internal/cloudapi"
)

// follower keeps one table current.
//
// It asks the API server to end each watch after a short term. A watch that ends on time has shown that it was alive,
// and the next one takes up where it stopped. Any other end is a break, after which the collection is listed
// again: a resumed watch would not say when it has caught up.
type follower struct {
	client *Client
	table  anyTable
	// onEvent applies an event to the table. onHealth is told why the table is out of date, or nil.
	onEvent  func(anyTable, watch.Event) error
	onHealth func(error)
}

// run follows a table that has just been loaded, until the context ends.
func (f follower) run(ctx context.Context) {
	err := f.follow(ctx)
	delay := f.client.pollInterval
	for ctx.Err() == nil {
		f.onHealth(err)
		tflog.Debug(ctx, "Listing again after a failure in "+err.Error())
		if cloudapi.Sleep(ctx, wait.Jitter(min(delay, maxRetryDelay), 0.25)) != nil {
			return
		}
		began := time.Now()
		err = f.table.load(ctx, f.client)
		if err == nil {
			err = f.follow(ctx)
		}
		// A watch that keeps breaking at once must not make us list without pause.
		delay = min(2*delay, maxRetryDelay)
		if time.Since(began) > f.client.watchTerm {
			delay = f.client.pollInterval
		}
	}
}

// follow returns why the watches broke, which is never nil.
func (f follower) follow(ctx context.Context) error {
	for {
		if err := f.watchOneTerm(ctx); err != nil {
			return fmt.Errorf("watching %s in Kubernetes: %w", f.table.source().resource, err)
		}
	}
}

func (f follower) watchOneTerm(ctx context.Context) error {
	term, began := f.client.watchTerm, time.Now()
	ctx, cancel := context.WithTimeout(ctx, term+term/2)
	defer cancel()
	stream, err := f.client.onCollection(f.table.source()).
		Param("watch", "true").Param("allowWatchBookmarks", "true").Param("resourceVersion", f.table.version()).
		Param("timeoutSeconds", strconv.Itoa(int(term.Seconds()))).MaxRetries(0).Watch(ctx)
	if err != nil {
		return err
	}
	defer stream.Stop()
	// client-go answers a dropped request with an empty watch, and no error.
	if _, opened := stream.(*watch.StreamWatcher); !opened {
		return errors.New("the request got no answer")
	}
	f.onHealth(nil)

	err = f.applyEvents(stream)
	switch {
	case ctx.Err() != nil:
		return errors.New("the connection has gone silent")
	case err != nil:
		return err
	case time.Since(began) < term-term/10: // The server's clock may run a little fast.
		return errors.New("the connection was closed")
	}
	return nil
}

func (f follower) applyEvents(stream watch.Interface) error {
	for event := range stream.ResultChan() {
		if event.Type == watch.Error {
			return apierrors.FromObject(event.Object)
		}
		if err := f.onEvent(f.table, event); err != nil {
			return err
		}
	}
	return nil
}
