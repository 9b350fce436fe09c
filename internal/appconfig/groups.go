package appconfig

import (
	"slices"
)

// ImplicitGroup is the only group of a file without processes.
const ImplicitGroup = "app"

func (f *file) groups() []string {
	if len(f.Processes) == 0 {
		return []string{ImplicitGroup}
	}
	return sortedKeys(f.Processes)
}

func (f *file) defaultGroup() string {
	if _, ok := f.Processes[ImplicitGroup]; ok {
		return ImplicitGroup
	}
	return f.groups()[0]
}

// scoped is a table that has a processes list.
type scoped interface{ groupNames() []string }

func (s scope) groupNames() []string { return s.Processes }

// names reports whether a table's list has a group. In a list, "" is the default group.
func (f *file) names(table scoped, group string) bool {
	return slices.Contains(table.groupNames(), group) || slices.Contains(table.groupNames(), "") && group == f.defaultGroup()
}

// applies reports whether a table is for a group. One without a list is for the default group only.
func (f *file) applies(table scoped, group string) bool {
	return f.names(table, group) || len(table.groupNames()) == 0 && group == f.defaultGroup()
}

// tablesFor returns the tables that apply to a group.
func tablesFor[T scoped](f *file, group string, tables []T) []T {
	return slices.DeleteFunc(slices.Clone(tables), func(table T) bool { return !f.applies(table, group) })
}

// vmFor returns the last vm that names a group, or else the first that names none. It returns nil if there is neither.
func (f *file) vmFor(group string) *vm {
	for _, entry := range slices.Backward(f.VMs) {
		if f.names(entry, group) {
			return &entry
		}
	}
	if i := slices.IndexFunc(f.VMs, func(entry vm) bool { return len(entry.Processes) == 0 }); i >= 0 {
		return &f.VMs[i]
	}
	return nil
}
