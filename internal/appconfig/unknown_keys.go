package appconfig

import (
	"reflect"
	"slices"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// writtenByLaunch holds the keys that fly launch once wrote, and that flyctl now ignores.
var writtenByLaunch = []string{
	"experimental.allowed_public_ports", "experimental.private_network",
	"services.script_checks", "services.tcp_checks.restart_limit", "services.http_checks.restart_limit",
}

func (l *loader) warnOfUnknownKeys(tree table) { l.checkKeys(tree, reflect.TypeFor[file](), "") }

// checkKeys compares a raw value with the type that it is decoded into.
func (l *loader) checkKeys(value any, decoded reflect.Type, prefix string) {
	items, _ := value.([]any)
	children, _ := value.(table)
	switch decoded.Kind() {
	case reflect.Pointer:
		l.checkKeys(value, decoded.Elem(), prefix)
	case reflect.Slice:
		for _, item := range items {
			l.checkKeys(item, decoded.Elem(), prefix)
		}
	case reflect.Map:
		for _, name := range sortedKeys(children) {
			l.checkKeys(children[name], decoded.Elem(), prefix+name+".")
		}
	case reflect.Struct:
		known := keysOf(decoded)
		for _, key := range sortedKeys(children) {
			if child, ok := known[strings.ToLower(key)]; ok {
				l.checkKeys(children[key], child, prefix+strings.ToLower(key)+".")
			} else if !slices.Contains(writtenByLaunch, prefix+key) {
				l.warnOfKey(prefix, key, sortedKeys(known))
			}
		}
	default:
	}
}

func (l *loader) warnOfKey(prefix, key string, known []string) {
	// Finding a hint is slow, so it is done only for a warning that will be shown.
	path := prefix + key
	isRepeated := slices.ContainsFunc(l.warnings, func(warning Warning) bool { return warning.Key == path })
	if isRepeated || len(l.warnings) >= maxWarnings {
		return
	}
	l.warn(path, "flyctl ignores the key %s, and so does the provider.%s", path, hintFor(prefix, key, known))
}

// machineConfigKeys returns the keys that flyctl reads in machine_config.
func machineConfigKeys() fly.Shape {
	known := fly.KnownSections()
	for key := range strings.FieldsSeq("image env metadata mounts services checks statics files schedule auto_destroy standbys size disable_machine_autostart") {
		known[key] = nil
	}
	return known
}

// dropUnknownKeys leaves a part of machine_config as flyctl does, which matches keys in any case and drops the rest.
// A machine that flyctl deployed would otherwise differ from its own file.
func (l *loader) dropUnknownKeys(object fly.Object, known fly.Shape, prefix string) {
	if known == nil {
		return
	}
	for _, written := range sortedKeys(object) {
		key, value := strings.ToLower(written), object[written]
		delete(object, written)
		below, isKnown := known[key]
		if !isKnown {
			l.warnOfKey(prefix, written, sortedKeys(known))
			continue
		}
		object[key] = value
		for _, child := range append(object.Objects(key), object.Object(key)) {
			l.dropUnknownKeys(child, below, prefix+key+".")
		}
	}
}

func keysOf(decoded reflect.Type) map[string]reflect.Type {
	keys := map[string]reflect.Type{}
	for _, field := range reflect.VisibleFields(decoded) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			keys[name] = field.Type
		}
	}
	return keys
}
