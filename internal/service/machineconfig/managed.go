package machineconfig

import "slices"

// Older providers kept values for these attributes in state even when the configuration omitted them.
// State alone therefore cannot tell "removed" from "never set", so the resource records in private
// state which of them it has set.
var computedForOldState = []string{envAttribute, autoDestroyAttribute}

// sizeAttributes stands for cpu_type, cpus and memory, which have values in state even when the configuration omits them all.
const sizeAttributes = "size"

func isComputed(name string) bool {
	return name == sizeAttributes || slices.Contains(computedForOldState, name)
}

// Managed lists those of the computed attributes that a configuration sets.
func Managed(config Values) []string {
	managed := slices.DeleteFunc(slices.Clone(computedForOldState), func(name string) bool { return config[name].IsNull() })
	for name := range (sizeSection{}).fields() {
		if !config[name].IsNull() {
			return append(managed, sizeAttributes)
		}
	}
	return managed
}

func keepUnmanaged(planned, config, prior Values, managed []string) {
	for _, name := range computedForOldState {
		switch {
		case !config[name].IsNull():
		case slices.Contains(managed, name):
			planned[name] = config[name]
		default:
			planned[name] = prior[name]
		}
	}
}
