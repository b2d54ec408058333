package core

import (
	"fmt"
	"strconv"
	"strings"
)

const (
	// SmallPage is the page cap of the SmallPages mode.
	SmallPage = 7

	maxPage             = 100
	defaultInstancePage = 50
	// The real default outside Instance is unknown, so it is small enough to catch a client that relies on it.
	defaultPage = 20
)

// SetPageCap cuts every page to n items, whatever was asked. Zero lifts the cap.
func (c *Cloud) SetPageCap(n int) {
	defer c.Lock()()
	c.world.pageCap = n
}

// Page returns the part of items that page and page_size ask for, never nil.
// The caller puts len(items) in total_count.
func Page[T any](r *Request, items []T) ([]T, error) {
	page, size, err := r.paging("page_size", defaultPage)
	if err != nil {
		return nil, err
	}
	return cut(items, page, size), nil
}

// CatalogPage is Page for the product catalog, whose largest page depends on the CatalogPageSize mode.
// A recorded request with no page size got 96 products, so the default here is larger than elsewhere.
func CatalogPage[T any](r *Request, items []T) ([]T, error) {
	page, err := r.positive("page", 1)
	if err != nil {
		return nil, err
	}
	size, err := r.positive("page_size", maxPage)
	if err != nil {
		return nil, err
	}
	switch mode := r.world.Modes.CatalogPageSize; {
	case mode == PageSizeCap:
		size = min(size, maxPage)
	case mode == PageSizeRefuse && size > maxPage:
		return nil, Invalid("page_size", "must be at most %d", maxPage)
	}
	return cut(items, page, r.world.capPage(size)), nil
}

// InstancePage is Page for the Instance API: per_page, and the total in the X-Total-Count and Link headers.
func InstancePage[T any](r *Request, items []T) ([]T, error) {
	page, size, err := r.paging("per_page", defaultInstancePage)
	if err != nil {
		return nil, err
	}
	last := max(1, (len(items)+size-1)/size)
	path := strings.TrimPrefix(r.URL.Path, "/instance/v1/zones/"+r.Zone())
	var links []string
	link := func(page int, rel string) {
		links = append(links, fmt.Sprintf("<%s?page=%d&per_page=%d&>; rel=%q", path, page, size, rel))
	}
	if page > 1 {
		link(1, "first")
		link(page-1, "previous")
	}
	if page < last {
		link(page+1, "next")
	}
	link(last, "last")
	r.ResponseHeader.Set("Link", strings.Join(links, ","))
	r.ResponseHeader.Set("X-Total-Count", strconv.Itoa(len(items)))
	return cut(items, page, size), nil
}

func (r *Request) paging(sizeName string, defaultSize int) (page, size int, err error) {
	if page, err = r.positive("page", 1); err != nil {
		return 0, 0, err
	}
	if size, err = r.positive(sizeName, defaultSize); err != nil {
		return 0, 0, err
	}
	if size > maxPage {
		return 0, 0, Invalid(sizeName, "must be at most %d", maxPage)
	}
	return page, r.world.capPage(size), nil
}

// capPage applies the limits that a test has put on every page.
func (w *World) capPage(size int) int {
	if w.Modes.SmallPages == On {
		size = min(size, SmallPage)
	}
	if w.pageCap > 0 {
		size = min(size, w.pageCap)
	}
	return size
}

func (r *Request) positive(name string, fallback int) (int, error) {
	if !r.Query.Has(name) {
		return fallback, nil
	}
	n, err := strconv.ParseInt(r.Query.Get(name), 10, 32)
	if err != nil || n < 1 {
		return 0, Invalid(name, "must be a whole number of at least 1")
	}
	return int(n), nil
}

func cut[T any](items []T, page, size int) []T {
	start := min((page-1)*size, len(items))
	return append([]T{}, items[start:min(start+size, len(items))]...)
}
