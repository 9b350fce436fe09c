package emulator

import (
	"cmp"
	"fmt"
	"slices"
)

// cpuKind holds the sizes that one kind of CPU comes in.
type cpuKind struct {
	counts                     []int
	minPerCPU, maxPerCPU, step int
}

func cpuKinds() map[string]cpuKind {
	return map[string]cpuKind{
		"shared":      {[]int{1, 2, 4, 6, 8}, 256, 2048, 256},
		"performance": {[]int{1, 2, 4, 6, 8, 10, 12, 14, 16, 32, 64, 128}, 2048, 8192, 1024},
	}
}

func (g guest) withDefaults() guest {
	g.CPUKind = cmp.Or(g.CPUKind, "shared")
	g.CPUs = cmp.Or(g.CPUs, 1)
	g.MemoryMB = cmp.Or(g.MemoryMB, 256)
	return g
}

// presetGuest expands a name such as shared-cpu-2x.
func presetGuest(size string) (guest, bool) {
	for name, kind := range cpuKinds() {
		prefix := either(name == "shared", name, "shared-cpu")
		for _, cpus := range kind.counts {
			if cpus <= 16 && size == fmt.Sprintf("%s-%dx", prefix, cpus) {
				return guest{CPUKind: name, CPUs: cpus, MemoryMB: cpus * kind.minPerCPU}, true
			}
		}
	}
	return guest{}, false
}

// refuseGPU is for a request. A machine that was seeded with a GPU keeps it.
func (g *guest) refuseGPU() error {
	if g != nil && (g.GPUKind != "" || g.GPUs > 0) {
		return invalid("GPU machines are no longer supported")
	}
	return nil
}

func (g *guest) validate() error {
	if g == nil {
		return nil
	}
	full := g.withDefaults()
	kind, known := cpuKinds()[full.CPUKind]
	switch {
	case !known:
		return invalid("invalid config.guest.cpu_kind %q, must be shared or performance", full.CPUKind)
	case !slices.Contains(kind.counts, full.CPUs):
		return invalid("invalid config.guest.cpus %d, must be one of %v", full.CPUs, kind.counts)
	case full.MemoryMB%kind.step != 0:
		return invalid("invalid config.guest.memory_mb, must be in %d MiB increment", kind.step)
	case full.MemoryMB < kind.minPerCPU*full.CPUs:
		return invalid("invalid config.guest.memory_mb, minimum required %d MiB", kind.minPerCPU*full.CPUs)
	case full.MemoryMB > kind.maxPerCPU*full.CPUs:
		return invalid("invalid config.guest.memory_mb, cannot exceed %d MiB", kind.maxPerCPU*full.CPUs)
	}
	return oneOf("guest.gpu_kind", g.GPUKind, "a100-pcie-40gb", "a100-sxm4-80gb", "l40s", "a10")
}
