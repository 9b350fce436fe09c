package machineconfig

import (
	"maps"
	"slices"
)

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

// WithoutOmitted returns the values of an import without the attributes, and the keys of metadata and extra_config,
// that planned lacks, so that an update leaves those alone. It also returns the attributes that planned lacks altogether.
func (s *Set) WithoutOmitted(imported, planned Values) (kept Values, omitted []string) {
	kept = maps.Clone(imported)
	ofPlannedKeys := s.Refresh(planned.OrElse(imported), s.KnownConfig(imported))
	for _, name := range slices.Sorted(maps.Keys(imported)) {
		isSharedByKey := name == metadataAttribute || name == extraConfigAttribute
		switch {
		case imported[name].IsNull():
		case planned[name].IsNull():
			kept[name] = planned[name]
			omitted = append(omitted, name)
		case isSharedByKey && !planned[name].Equal(imported[name]):
			kept[name] = ofPlannedKeys[name]
		}
	}
	return kept, omitted
}
