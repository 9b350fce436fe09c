package machineconfig

// IsTyped reports whether an attribute other than extra_config owns a path of the JSON.
func (s *Set) IsTyped(jsonPath ...string) bool { return s.typedName(jsonPath) != "" }
