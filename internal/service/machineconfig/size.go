package machineconfig

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework/field"
)

const defaultCPUType = "shared"

// sizeSection is cpu_type, cpus and memory. They limit one another, so they are
// planned, checked and sent together. An omitted one keeps its value.
type sizeSection struct{}

var aliases = map[string]string{cpuTypeAttribute: "cputype", memoryAttribute: "memorymb"}

func (sizeSection) fields() field.Fields {
	return field.Fields{
		cpuTypeAttribute: field.String("`shared` or `performance`. Default `shared`. If you remove it later, the current value is kept.").Computed(),
		"cputype":        field.String(framework.AliasOf(cpuTypeAttribute)).Computed(),
		cpusAttribute:    field.Int64("How many CPUs. Default 1. If you remove it later, the current value is kept.").Computed(),
		memoryAttribute: field.Int64("Memory in MB: 256 to 2048 for each shared CPU in steps of 256, or 2048 to 8192 for each performance CPU in steps of 1024. " +
			"Default: the least that the CPUs allow. If you remove it later, the current value is kept as far as the CPUs allow.").Computed(),
		"memorymb": field.Int64(framework.AliasOf(memoryAttribute)).Computed(),
	}
}

func (sizeSection) owns(jsonPath []string) bool {
	return jsonPath[0] == "size" ||
		jsonPath[0] == "guest" && (len(jsonPath) == 1 || slices.Contains([]string{"cpu_kind", "cpus", "memory_mb"}, jsonPath[1]))
}

// CheckSpellings rejects an attribute and its alias if they have different values. Call it when
// validating the configuration, because in a plan ignore_changes may have substituted prior values.
func CheckSpellings(config Values, diags *diag.Diagnostics) {
	for name, old := range aliases {
		if framework.IsSet(config[name]) && framework.IsSet(config[old]) && !config[name].Equal(config[old]) {
			field.Refuse(diags, path.Root(old), fmt.Sprintf("is another spelling of %s, and has a different value; remove one of them", name))
		}
	}
}

// configuredValue returns the configured value of an attribute or its alias. If both are set and
// differ, ignore_changes is keeping one at its prior value, and that one is returned.
func configuredValue[V attr.Value](name string, config, prior Values) V {
	current, old := framework.Attribute[V](config, name), framework.Attribute[V](config, aliases[name])
	if current.IsNull() || !old.IsNull() && old.Equal(prior[name]) {
		return old
	}
	return current
}

// canPlanAs reports whether an attribute or its alias may be planned as value. Terraform allows that
// if it is not configured, or if value is its prior value, which the other of the two then has.
func canPlanAs(configured, prior, value attr.Value) bool {
	return configured.IsNull() || !prior.IsNull() && prior.Equal(value)
}

func (sizeSection) plan(planned, prior Values) {
	cpuType, cpus := configuredValue[types.String](cpuTypeAttribute, planned, prior), framework.Attribute[types.Int64](planned, cpusAttribute)
	memory := configuredValue[types.Int64](memoryAttribute, planned, prior)
	was := sizeOf(prior)
	if cpuType.IsNull() {
		cpuType = types.StringValue(cmp.Or(was.CPUKind, defaultCPUType))
	}
	if cpus.IsNull() {
		cpus = types.Int64Value(cmp.Or(was.CPUs, 1))
	}
	limits, _ := fly.LimitsOf(cpuType.ValueString())
	switch {
	case !memory.IsNull():
	case cpuType.IsUnknown() || cpus.IsUnknown():
		memory = types.Int64Unknown()
	case cpuType.ValueString() == was.CPUKind && cpus.ValueInt64() == was.CPUs:
		memory = types.Int64Value(was.MemoryMB)
	default:
		memory = types.Int64Value(limits.Fit(cpus.ValueInt64(), was.MemoryMB))
	}
	planned[cpusAttribute] = cpus
	for name, value := range map[string]attr.Value{cpuTypeAttribute: cpuType, memoryAttribute: memory} {
		// An import leaves the alias null, and that alone must not cause a change in the plan.
		if old := aliases[name]; canPlanAs(planned[old], prior[old], value) && (!prior[old].IsNull() || !value.Equal(prior[name])) {
			planned[old] = value
		}
		if canPlanAs(planned[name], prior[name], value) {
			planned[name] = value
		}
	}
}

func sizeOf(values Values) fly.Guest {
	return fly.Guest{
		CPUKind:  framework.Attribute[types.String](values, cpuTypeAttribute).ValueString(),
		CPUs:     framework.Attribute[types.Int64](values, cpusAttribute).ValueInt64(),
		MemoryMB: framework.Attribute[types.Int64](values, memoryAttribute).ValueInt64(),
	}
}

var presetName = regexp.MustCompile(`^(shared|performance)(?:-cpu)?-(\d+)x$`)

func (s sizeSection) check(planned, prior Values, diags *diag.Diagnostics) {
	if !s.changed(prior, planned) || planned[cpuTypeAttribute].IsUnknown() {
		return
	}
	size := sizeOf(planned)
	limits, known := fly.LimitsOf(size.CPUKind)
	preset := presetName.FindStringSubmatch(size.CPUKind)
	switch {
	case preset != nil:
		field.Refuse(diags, path.Root(cpuTypeAttribute), fmt.Sprintf("(or cputype) takes no preset such as %q; write cpu_type = %q and cpus = %s", size.CPUKind, preset[1], preset[2]))
	case !known:
		field.Refuse(diags, path.Root(cpuTypeAttribute), fmt.Sprintf(`(or cputype) must be "shared" or "performance", not %q`, size.CPUKind))
	case planned[cpusAttribute].IsUnknown():
	case !slices.Contains(limits.Counts, size.CPUs):
		field.Refuse(diags, path.Root(cpusAttribute), fmt.Sprintf("must be one of %s for %s CPUs, not %d", limits.ListCounts(), size.CPUKind, size.CPUs))
	case planned[memoryAttribute].IsUnknown() || !planned[gpuKindAttribute].IsNull():
		// Machines with GPUs have limits of their own, which Fly does not publish.
	case limits.Fit(size.CPUs, size.MemoryMB) != size.MemoryMB:
		field.Refuse(diags, path.Root(memoryAttribute), memoryAdvice(limits, size))
	}
}

func memoryAdvice(l fly.CPULimits, size fly.Guest) string {
	advice := fmt.Sprintf("(or memorymb) must be a multiple of %d from %d to %d MB with cpus = %d of type %s, not %d; use memory = %d",
		l.Step, size.CPUs*l.MinPerCPU, size.CPUs*l.MaxPerCPU, size.CPUs, size.CPUKind, size.MemoryMB, l.Fit(size.CPUs, size.MemoryMB))
	for _, cpus := range l.Counts {
		if size.MemoryMB > size.CPUs*l.MaxPerCPU && size.MemoryMB <= cpus*l.MaxPerCPU {
			return fmt.Sprintf("%s, or cpus = %d with memory = %d", advice, cpus, l.Fit(cpus, size.MemoryMB))
		}
	}
	return advice
}

func (sizeSection) changed(prior, planned Values) bool {
	return slices.ContainsFunc([]string{cpuTypeAttribute, cpusAttribute, memoryAttribute}, func(name string) bool { return !planned[name].Equal(prior[name]) })
}

func (sizeSection) write(live fly.Config, _, planned Values) {
	live.SetSize(sizeOf(planned))
}

func (s sizeSection) refresh(values Values, live fly.Config) {
	s.fromAPI(values, live)
	for name, old := range aliases {
		if !values[old].IsNull() {
			values[old] = values[name]
		}
	}
}

func (sizeSection) fromAPI(values Values, live fly.Config) {
	size := LiveSize(live)
	values[cpuTypeAttribute] = types.StringValue(size.CPUKind)
	values[cpusAttribute] = types.Int64Value(size.CPUs)
	values[memoryAttribute] = types.Int64Value(size.MemoryMB)
}

// LiveSize reads a config's size, with Fly's defaults for what it leaves out.
func LiveSize(live fly.Config) fly.Guest {
	guest := live.Guest()
	size := fly.Guest{CPUKind: cmp.Or(guest.CPUKind, defaultCPUType), CPUs: cmp.Or(guest.CPUs, 1)}
	limits, _ := fly.LimitsOf(size.CPUKind)
	size.MemoryMB = cmp.Or(guest.MemoryMB, size.CPUs*limits.MinPerCPU)
	return size
}
