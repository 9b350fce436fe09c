package machineconfig

import "slices"

// Older providers kept values for these in state even when the configuration
// omitted them. So state alone cannot tell "removed" from "never set", and the
// resource remembers which of them it set.
var computedForOldState = []string{envAttribute, autoDestroyAttribute}

// Managed lists the attributes whose later removal must clear them.
func Managed(config Values) []string {
	return slices.DeleteFunc(slices.Clone(computedForOldState), func(name string) bool { return config[name].IsNull() })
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
