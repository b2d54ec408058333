package workloads

// Expectation is the ready count that a workload has to get back to. Its JSON is kept on a Node, so it is a stored format.
type Expectation struct {
	Workload
	Ready int `json:"ready"`
	// Unready is how many of its pods were not ready before any was moved.
	Unready int `json:"unready,omitempty"`
}
