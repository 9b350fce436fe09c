package appconfig

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/docker/go-units"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// Size returns the size that a preset such as "shared-cpu-2x" stands for.
func Size(preset string) (fly.Guest, bool) {
	found, isKnown := presets()[preset]
	return fly.Guest{CPUKind: found.CPUKind, CPUs: found.CPUs, MemoryMB: found.MemoryMB}, isKnown
}

// SizeNames returns the names of the presets without a GPU.
func SizeNames() []string {
	return slices.DeleteFunc(sortedKeys(presets()), func(name string) bool { return presets()[name].GPUKind != "" })
}

// presets returns the sizes that a vm can name.
func presets() map[string]guest {
	byName := map[string]guest{}
	for _, cpus := range []int64{1, 2, 4, 6, 8} {
		byName[fmt.Sprintf("shared-cpu-%dx", cpus)] = guest{CPUKind: "shared", CPUs: cpus, MemoryMB: 256 * cpus}
	}
	for _, cpus := range []int64{1, 2, 4, 6, 8, 10, 12, 14, 16} {
		byName[fmt.Sprintf("performance-%dx", cpus)] = guest{CPUKind: "performance", CPUs: cpus, MemoryMB: 2048 * cpus}
	}
	for name, kind := range map[string]string{"a10": "a10", "l40s": "l40s", "a100-40gb": "a100-pcie-40gb", "a100-80gb": "a100-sxm4-80gb"} {
		byName[name] = guest{CPUKind: "performance", CPUs: 8, MemoryMB: 32768, GPUKind: kind, GPUs: 1}
	}
	return byName
}

// setGuest gives a config the size that the table at a key asks for. With no table, it leaves the guest alone.
func (l *loader) setGuest(config fly.Config, key string, table *vm) {
	if table == nil {
		return
	}
	size := cmp.Or(table.Size, "shared-cpu-1x")
	if table.Size == "" && table.GPUKind != "" {
		size = "performance-8x"
	}
	preset, known := presets()[size]
	if !known {
		l.refuse("%s.size must be one of %s", key, strings.Join(sortedKeys(presets()), ", "))
	}
	preset.HostDedicationID = l.HostDedicationID
	if table.Memory != "" {
		var err error
		if preset.MemoryMB, err = megabytes(table.Memory); err != nil || preset.MemoryMB <= 0 {
			l.refuse(`%s.memory must be a size such as "512mb" or "2gb"`, key)
		}
	}
	// Each key that the table sets wins, and nothing is rescaled to suit it.
	merged := toObject(preset)
	maps.Copy(merged, toObject(table.guest))
	config.JSON().Set(map[string]any(merged), "guest")
}

// megabytes reads a size of memory, whose units are binary. A bare integer is in MB.
func megabytes(size string) (int64, error) { return sizeIn(size, units.RAMInBytes, units.MiB) }

// gigabytes reads the size of a volume, whose units are decimal. A bare integer is in GB, and "" is 0.
func gigabytes(size string) (int64, error) {
	return sizeIn(cmp.Or(size, "0"), units.FromHumanSize, units.GB)
}

func sizeIn(size string, parse func(string) (int64, error), unit int64) (int64, error) {
	if whole, err := strconv.ParseInt(size, 10, 64); err == nil {
		return whole, nil
	}
	bytes, err := parse(size)
	return bytes / unit, err
}
