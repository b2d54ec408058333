package packing

// What each platform is taken to keep from pods, out of a machine's advertised size. These err on the large side.
// Memory covers the kernel's own share and the kubelet's eviction threshold too.
var (
	// Kapsule publishes no rule. This one agrees with a user's report that a DEV1-M leaves 2274Mi of its 4 GiB.
	Kapsule = Reserved{
		CPU: Share{amount: 100, basisPoints: 500}, Memory: Share{amount: 1434 << 20, basisPoints: 1000}, Storage: Share{amount: 5e9, basisPoints: 1500},
	}
	// SKS reserves 300m and 400Mi by default.
	SKS = Reserved{CPU: Share{amount: 300}, Memory: Share{amount: 600 << 20, basisPoints: 500}}
	// PlainKubelet is the default of kops and of the kubelet, which reserve nothing and evict at 100Mi.
	PlainKubelet = Reserved{Memory: Share{amount: 200 << 20, basisPoints: 500}}
)

// Estimate guesses what a machine leaves to pods.
func (r Reserved) Estimate(advertised Resources) Resources {
	return advertised.Less(1, r.Of(advertised))
}

// Sample is a live Node. Advertised is zero if its type is not known.
type Sample struct{ Advertised, Capacity, Allocatable Resources }

// EstimateFrom lowers the CPU and the memory of an Estimate to what a live Node of another type suggests.
// A smaller machine is taken to reserve as much as that Node, and a larger one as much more as the rule says.
func (r Reserved) EstimateFrom(live Sample, advertised Resources) Resources {
	estimate := func(share Share, size, liveSize, liveCapacity, liveAllocatable int64) int64 {
		liveSize = max(liveSize, liveCapacity, 1)
		reserved := liveSize - liveAllocatable + share.of(size) - share.of(liveSize)
		if size < liveSize {
			kernel := float64(liveSize-liveCapacity) * float64(size) / float64(liveSize)
			reserved = liveCapacity - liveAllocatable + int64(kernel)
		}
		return max(size-max(reserved, share.of(size)), 0)
	}
	return Resources{
		MilliCPU: estimate(r.CPU, advertised.MilliCPU, live.Advertised.MilliCPU, live.Capacity.MilliCPU, live.Allocatable.MilliCPU),
		Memory:   estimate(r.Memory, advertised.Memory, live.Advertised.Memory, live.Capacity.Memory, live.Allocatable.Memory),
	}
}
