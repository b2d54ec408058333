package kubeapi

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
)

// anyTable is a table of any type.
type anyTable interface {
	source() collection
	// load lists the collection, and replaces all the rows.
	load(context.Context, *Client) error
	// apply takes in an event of a watch, and reports whether a row changed.
	apply(watch.Event) (changed bool, err error)
	// version is the resource version up to which the rows are complete.
	version() string
}

// table holds what the rules need of each object of one collection. It is safe for concurrent use, and never changes a value that it holds.
type table[Value any] struct {
	from collection
	// list returns the rows of the whole collection, and its resource version.
	list func(context.Context, *Client) ([]row[Value], string, error)
	// convert reports false for an object that is of no interest.
	convert func(runtime.Object) (Value, bool)
	// share, if set, lets a new value use the memory of the one before it in the table, which is often much alike.
	share func(value, neighbour Value)

	mu sync.Mutex
	// rows are sorted by key.
	rows    []row[Value]
	reached string
}

type row[Value any] struct {
	key   objectKey
	value Value
}

type objectKey struct{ namespace, name string }

func (k objectKey) compare(other objectKey) int {
	return cmp.Or(cmp.Compare(k.namespace, other.namespace), cmp.Compare(k.name, other.name))
}

func keyOf(object metav1.Object) objectKey { return objectKey{object.GetNamespace(), object.GetName()} }

// newTable makes a table for a collection whose pages have the type List.
func newTable[List any, Page pageOf[List], Object metav1.Object, Value any](from collection, convert func(Object) (Value, bool)) *table[Value] {
	t := &table[Value]{from: from}
	t.convert = func(object runtime.Object) (value Value, kept bool) {
		if typed, ok := object.(Object); ok {
			value, kept = convert(typed)
		}
		return value, kept
	}
	t.list = func(ctx context.Context, c *Client) ([]row[Value], string, error) {
		var version string
		rows, err := list(ctx, c, from, func(page Page) []row[Value] {
			version = page.GetResourceVersion()
			return t.rowsOf(page)
		})
		return rows, version, err
	}
	return t
}

func (t *table[Value]) rowsOf(page runtime.Object) []row[Value] {
	var rows []row[Value]
	// This fails only for a type that is no list.
	_ = meta.EachListItem(page, func(object runtime.Object) error {
		if value, kept := t.convert(object); kept {
			rows = t.insert(rows, len(rows), row[Value]{keyOf(object.(metav1.Object)), value})
		}
		return nil
	})
	return rows
}

func (t *table[Value]) insert(rows []row[Value], i int, added row[Value]) []row[Value] {
	if t.share != nil && i > 0 {
		t.share(added.value, rows[i-1].value)
	}
	return slices.Insert(rows, i, added)
}

func (t *table[Value]) source() collection { return t.from }

func (t *table[Value]) load(ctx context.Context, c *Client) error {
	rows, version, err := t.list(ctx, c)
	if err != nil {
		return err
	}
	slices.SortFunc(rows, func(a, b row[Value]) int { return a.key.compare(b.key) })
	t.mu.Lock()
	defer t.mu.Unlock()
	t.rows, t.reached = rows, version
	return nil
}

func (t *table[Value]) apply(event watch.Event) (changed bool, err error) {
	object, ok := event.Object.(metav1.Object)
	if !ok {
		return false, fmt.Errorf("an event holds a %T", event.Object)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.reached = object.GetResourceVersion()
	if event.Type == watch.Bookmark {
		return false, nil
	}
	key := keyOf(object)
	value, kept := t.convert(event.Object)
	kept = kept && event.Type != watch.Deleted
	i, found := t.find(key)
	if found && kept && reflect.DeepEqual(t.rows[i].value, value) {
		return false, nil
	}
	if found {
		t.rows = slices.Delete(t.rows, i, i+1)
	}
	if kept {
		t.rows = t.insert(t.rows, i, row[Value]{key, value})
	}
	return found || kept, nil
}

func (t *table[Value]) find(key objectKey) (int, bool) {
	return slices.BinarySearchFunc(t.rows, key, func(r row[Value], key objectKey) int { return r.key.compare(key) })
}

func (t *table[Value]) version() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.reached
}

func (t *table[Value]) get(key objectKey) (value Value, found bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	i, found := t.find(key)
	if found {
		value = t.rows[i].value
	}
	return value, found
}

// all yields each object's name and value, in order. The loop must not use the table.
func (t *table[Value]) all(yield func(name string, value Value) bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, r := range t.rows {
		if !yield(r.key.name, r.value) {
			return
		}
	}
}
