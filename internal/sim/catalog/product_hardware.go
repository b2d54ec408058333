package catalog

import "fmt"

// hardware has the figures of a product. It leaves out the processor's model and most of the text for display.
type hardware struct {
	CPU struct {
		Arch    string `json:"arch"`
		Virtual struct {
			Count uint64 `json:"count"`
		} `json:"virtual"`
		Threads uint64 `json:"threads"`
	} `json:"cpu"`
	RAM struct {
		Size uint64 `json:"size"`
	} `json:"ram"`
	Storage struct {
		// Total is 0 for every recorded type, even one with a local disk.
		Total uint64 `json:"total"`
	} `json:"storage"`
	Network productNetwork `json:"network"`
	GPU     *productGPU    `json:"gpu,omitempty"`
}

type productNetwork struct {
	Internal  uint64 `json:"internal_bandwidth"`
	Public    uint64 `json:"public_bandwidth"`
	MaxPublic uint64 `json:"max_public_bandwidth"`
}

type productGPU struct {
	Description string `json:"description"`
	Count       uint64 `json:"count"`
	Type        string `json:"type"`
}

func (t Type) hardware() hardware {
	var h hardware
	h.CPU.Arch = t.Arch
	if t.Arch == "x86_64" {
		h.CPU.Arch = "x64"
	}
	h.CPU.Virtual.Count = t.CPUs
	h.CPU.Threads = t.CPUs
	h.RAM.Size = t.RAM
	h.Network = productNetwork{t.internalBandwidth, t.internetBandwidth, t.internetBandwidth}
	if t.GPUs > 0 {
		h.GPU = &productGPU{fmt.Sprintf("%d x %s", t.GPUs, t.gpuName), t.GPUs, t.gpuName}
	}
	return h
}
