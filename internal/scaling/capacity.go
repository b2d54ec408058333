package scaling

import (
	"fmt"
	"strings"

	"github.com/kubepool/terraform-provider-kubepool/internal/problem"
)

// Capacity is what a machine type offers to pods. Memory is in bytes.
type Capacity struct {
	Arch               string
	CPUs, Memory, GPUs int64
}

// LessThan says what it has less of than another, like "4 GiB of memory instead of 16". It is empty if there is nothing.
func (c Capacity) LessThan(other Capacity) string {
	const gib = 1 << 30
	var less []string
	if c.CPUs < other.CPUs {
		less = append(less, fmt.Sprintf("%s instead of %d", problem.Count(int(c.CPUs), "CPU"), other.CPUs))
	}
	if c.Memory < other.Memory {
		less = append(less, fmt.Sprintf("%g GiB of memory instead of %g", float64(c.Memory)/gib, float64(other.Memory)/gib))
	}
	if c.GPUs < other.GPUs {
		less = append(less, fmt.Sprintf("%s instead of %d", problem.Count(int(c.GPUs), "GPU"), other.GPUs))
	}
	return strings.Join(less, " and ")
}

// DescribeChangeFrom returns sentences on what may keep pods from running on the new type. It is empty if there is nothing.
func (c Capacity) DescribeChangeFrom(old Capacity) string {
	var sentences []string
	if c.Arch != old.Arch {
		sentences = append(sentences, fmt.Sprintf("The architecture changes from %s to %s, so every image must be built for %[2]s.", old.Arch, c.Arch))
	}
	if less := c.LessThan(old); less != "" {
		sentences = append(sentences, "The new type is smaller: it has "+less+".")
	}
	return strings.Join(sentences, " ")
}
