package machineconfig

import "slices"

// Older providers kept values for these attributes in state even when the configuration omitted them.
// State alone therefore cannot tell "removed" from "never set", so the resource records in private
// state which of them it has set.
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
