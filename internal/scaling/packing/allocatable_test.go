package packing

import "testing"

func TestTheEstimateIsNoMoreThanTheReportOfASmallKapsuleNode(t *testing.T) {
	if got := Kapsule.Estimate(Resources{Memory: 4 << 30}).Memory >> 20; got > 2274 || got < 2200 {
		t.Errorf("a DEV1-M leaves %d MiB", got)
	}
}

func TestALiveNodeOnlyLowersTheEstimate(t *testing.T) {
	const mib = 1 << 20
	sample := func(allocatable int64) Sample {
		return Sample{Advertised: Resources{Memory: 16000 * mib}, Capacity: Resources{Memory: 15600 * mib}, Allocatable: Resources{Memory: allocatable * mib}}
	}
	for name, c := range map[string]struct{ live, size, want int64 }{
		"the rule, beside a Node that reserves little":  {15500, 4000, 3600},
		"a smaller machine reserves as much":            {13600, 4000, 1900},
		"a larger one reserves the rule's share on top": {13600, 32000, 28800},
		"nothing is left": {13600, 1000, 0},
	} {
		if got := PlainKubelet.EstimateFrom(sample(c.live), Resources{Memory: c.size * mib}).Memory / mib; got != c.want {
			t.Errorf("%s: got %d MiB, want %d", name, got, c.want)
		}
	}
}
