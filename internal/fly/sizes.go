package fly

import (
	"fmt"
	"strings"
)

// CPULimits are the sizes that Fly offers of one kind of CPU. Memory is in MB.
type CPULimits struct {
	Counts               []int64
	MinPerCPU, MaxPerCPU int64
	Step                 int64
}

// LimitsOf returns the sizes of a kind of CPU, and reports whether Fly has that kind.
func LimitsOf(cpuKind string) (CPULimits, bool) {
	switch cpuKind {
	case "shared":
		return CPULimits{Counts: []int64{1, 2, 4, 6, 8}, MinPerCPU: 256, MaxPerCPU: 2048, Step: 256}, true
	case "performance":
		return CPULimits{Counts: []int64{1, 2, 4, 6, 8, 10, 12, 14, 16, 32, 64, 128}, MinPerCPU: 2048, MaxPerCPU: 8192, Step: 1024}, true
	}
	return CPULimits{Step: 1}, false
}

// Fit returns the nearest valid amount of memory, rounding up.
func (l CPULimits) Fit(cpus, memory int64) int64 {
	memory = max(cpus*l.MinPerCPU, min(memory, cpus*l.MaxPerCPU))
	return (memory + l.Step - 1) / l.Step * l.Step
}

// ListCounts returns the numbers of CPUs, with commas between them.
func (l CPULimits) ListCounts() string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(l.Counts), "[]"), " ", ", ")
}
