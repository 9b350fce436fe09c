package appconfig

import (
	"maps"
	"slices"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

func (f *file) groups() []string {
	if len(f.Processes) == 0 {
		return []string{fly.ImplicitGroup}
	}
	return sortedKeys(f.Processes)
}

func (f *file) hasGroup(name string) bool {
	_, isListed := f.Processes[name]
	return isListed || len(f.Processes) == 0 && name == fly.ImplicitGroup
}

func (f *file) defaultGroup() string {
	if f.hasGroup(fly.ImplicitGroup) {
		return fly.ImplicitGroup
	}
	return f.groups()[0]
}

// scoped is a table that has a processes list.
type scoped interface{ groupNames() []string }

func (s scope) groupNames() []string { return s.Processes }

// groupsOf returns the groups that a table is for. In its list, "" is the default group, and without a list it is for that one only.
func (f *file) groupsOf(table scoped, defaultGroup string) []string {
	if len(table.groupNames()) == 0 {
		return []string{defaultGroup}
	}
	named := map[string]bool{}
	for _, name := range table.groupNames() {
		if name == "" {
			named[defaultGroup] = true
		} else if f.hasGroup(name) {
			named[name] = true
		}
	}
	return slices.Collect(maps.Keys(named))
}

func (f *file) namesUnknownGroup(table scoped) bool {
	return slices.ContainsFunc(table.groupNames(), func(name string) bool { return name != "" && !f.hasGroup(name) })
}

// tablesFor returns the tables that apply to a group.
func tablesFor[T scoped](f *file, group string, tables []T) []T {
	defaultGroup := f.defaultGroup()
	return slices.DeleteFunc(slices.Clone(tables), func(table T) bool { return !slices.Contains(f.groupsOf(table, defaultGroup), group) })
}

// splitByGroup returns for each group a file that has only that group and its tables, without their processes
// lists. It passes over the tables once, so that the work for one group does not grow with the number of others.
func (f *file) splitByGroup() map[string]*file {
	parts := map[string]*file{}
	// A group that no vm names gets the first that names none.
	var fallbackVM []vm
	if i := slices.IndexFunc(f.VMs, func(entry vm) bool { return len(entry.Processes) == 0 }); i >= 0 {
		fallbackVM = []vm{f.VMs[i]}
	}
	for _, name := range f.groups() {
		part := *f
		part.Processes = map[string]string{name: f.Processes[name]}
		part.HTTPService, part.Services, part.Checks = nil, nil, map[string]check{}
		part.Mounts, part.Restarts, part.Metrics, part.VMs = nil, nil, nil, fallbackVM
		parts[name] = &part
	}

	defaultGroup := f.defaultGroup()
	// handOut empties the list in the copy of a table, and returns the parts that it named.
	handOut := func(list *scope) (named []*file) {
		for _, name := range f.groupsOf(*list, defaultGroup) {
			named = append(named, parts[name])
		}
		*list = scope{}
		return named
	}
	if f.HTTPService != nil {
		entry := *f.HTTPService
		for _, part := range handOut(&entry.scope) {
			part.HTTPService = &entry
		}
	}
	for _, entry := range f.Services {
		for _, part := range handOut(&entry.scope) {
			part.Services = append(part.Services, entry)
		}
	}
	for name, entry := range f.Checks {
		for _, part := range handOut(&entry.scope) {
			part.Checks[name] = entry
		}
	}
	for _, entry := range f.Mounts {
		for _, part := range handOut(&entry.scope) {
			part.Mounts = append(part.Mounts, entry)
		}
	}
	for _, entry := range f.Restarts {
		for _, part := range handOut(&entry.scope) {
			part.Restarts = append(part.Restarts, entry)
		}
	}
	for _, entry := range f.Metrics {
		for _, part := range handOut(&entry.scope) {
			part.Metrics = append(part.Metrics, entry)
		}
	}
	for _, entry := range f.VMs {
		if len(entry.Processes) == 0 {
			continue
		}
		// The last vm that names a group wins.
		for _, part := range handOut(&entry.scope) {
			part.VMs = []vm{entry}
		}
	}
	return parts
}
