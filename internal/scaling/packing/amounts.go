package packing

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// DefaultMaxPods is the kubelet's default number of pod slots.
const DefaultMaxPods = 110

// Unit is what a quantity is counted in.
type Unit resource.Scale

// The units of Resources.
const (
	Millicores = Unit(resource.Milli)
	Bytes      = Unit(0)
)

const maxQuantityLength = 40

// The quantity library computes every digit of 1e999999999.
var hugeExponent = regexp.MustCompile(`[eE][+-]?[0-9]{3}`)

// ParseQuantity reads a Kubernetes quantity, rounded up as the scheduler does.
func ParseQuantity(text string, unit Unit) (int64, error) {
	outOfRange := fmt.Errorf("%q is out of range; write a quantity from 0 to 1P, like 500m or 2Gi", text)
	if len(text) > maxQuantityLength || hugeExponent.MatchString(text) {
		return 0, outOfRange
	}
	quantity, err := resource.ParseQuantity(text)
	// The library reads a suffix with no number, such as "Gi", as zero.
	if err != nil || strings.IndexAny(text, "0123456789") != len(text)-len(strings.TrimLeft(text, "+-.")) {
		return 0, fmt.Errorf("%q is not a Kubernetes quantity; write one like 500m or 2 for CPU, and 512Mi or 2Gi for memory and storage", text)
	}
	if quantity.Sign() < 0 || quantity.Cmp(*resource.NewScaledQuantity(1, resource.Peta)) > 0 {
		return 0, outOfRange
	}
	return quantity.ScaledValue(resource.Scale(unit)), nil
}

// Share is an amount, or a part of a node's capacity.
type Share struct {
	amount int64
	// basisPoints are hundredths of a percent.
	basisPoints int64
}

var percentage = regexp.MustCompile(`^([0-9]{1,2})(?:\.([0-9]{1,2}))?%$`)

// ParseShare reads a quantity, or a percentage such as "7.5%".
func ParseShare(text string, unit Unit) (Share, error) {
	if !strings.HasSuffix(text, "%") {
		amount, err := ParseQuantity(text, unit)
		return Share{amount: amount}, err
	}
	parts := percentage.FindStringSubmatch(text)
	if parts == nil {
		return Share{}, fmt.Errorf("%q is not a share of a node; write a percentage below 100 with at most two decimals, like 10%%", text)
	}
	basisPoints, err := strconv.ParseInt(parts[1]+(parts[2] + "00")[:2], 10, 64)
	return Share{basisPoints: basisPoints}, err
}

// of rounds up, in two steps so that nothing overflows.
func (s Share) of(capacity int64) int64 {
	const whole = 10_000
	return s.amount + capacity/whole*s.basisPoints + (capacity%whole*s.basisPoints+whole-1)/whole
}

// Reserved is what each node keeps from the workloads.
type Reserved struct {
	CPU, Memory, Storage Share
	Pods                 int64
}

// Of gives the amounts that are reserved on a node.
func (r Reserved) Of(capacity Resources) Resources {
	return Resources{MilliCPU: r.CPU.of(capacity.MilliCPU), Memory: r.Memory.of(capacity.Memory), Storage: r.Storage.of(capacity.Storage), Pods: r.Pods}
}
