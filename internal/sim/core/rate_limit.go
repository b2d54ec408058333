package core

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// requestsPerSecond is what Kapsule, IPAM and VPC announce in each answer.
const requestsPerSecond = 50

// The readings of what is not known of Scaleway's rate limit.
const (
	// LimitEachProduct gives every product a limit of its own, which it announces.
	LimitEachProduct RequestLimit = "each_product"
	// LimitUnannounced is the same, but only the products that have been recorded to announce it do so.
	LimitUnannounced RequestLimit = "unannounced"
	// LimitShared has one limit for all products together.
	LimitShared RequestLimit = "shared"
	LimitOff    RequestLimit = "off"
)

// rateWindow counts the requests of one second.
type rateWindow struct {
	second time.Time
	used   int
}

// admit counts a request against the rate limit, and returns the headers of its answer.
// There is no limit on Exoscale, or where the clock does not follow real time, since no client could then wait for the next second.
func (c *Cloud) admit(path string) (header http.Header, isAdmitted bool) {
	defer c.Lock()()
	product, _, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	w, mode := c.world, c.world.Modes.RequestLimit
	if mode == LimitOff || w.step > 0 || w.frozen || product == "v2" || product == "api" {
		return nil, true
	}
	isAnnounced := mode != LimitUnannounced || slices.Contains([]string{"k8s", "ipam", "vpc"}, product)
	if mode == LimitShared {
		product = ""
	}
	limit, window := int(requestsPerSecond*w.speed), c.windows[product]
	if second := time.Now().Truncate(time.Second); !window.second.Equal(second) {
		window = rateWindow{second: second}
	}
	window.used++
	c.windows[product] = window

	header = http.Header{}
	if isAnnounced {
		header.Set("X-Ratelimit-Limit", fmt.Sprintf("%d, %[1]d;w=1", limit))
		header.Set("X-Ratelimit-Remaining", strconv.Itoa(max(limit-window.used, 0)))
		header.Set("X-Ratelimit-Reset", "1")
	}
	if window.used > limit {
		header.Set("X-Envoy-Ratelimited", "true")
	}
	return header, window.used <= limit
}
