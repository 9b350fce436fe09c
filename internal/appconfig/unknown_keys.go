package appconfig

import (
	"reflect"
	"slices"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// maxWarnings keeps a file that is no fly.toml at all from filling the screen.
const maxWarnings = 50

// writtenByLaunch holds the keys that fly launch once wrote, and that flyctl now ignores.
var writtenByLaunch = []string{
	"experimental.allowed_public_ports", "experimental.private_network",
	"services.script_checks", "services.tcp_checks.restart_limit", "services.http_checks.restart_limit",
}

// meantKeys holds the right key for wrong ones that are not spelt like it.
var meantKeys = map[string]string{"build.target": "build-target", "restart.max_retries": "retries"}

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
			} else if !slices.Contains(writtenByLaunch, prefix+key) && len(l.warnings) < maxWarnings {
				l.warn(prefix+key, "flyctl ignores the key %s%s, and so does the provider. The nearest key that it reads there is %s.", prefix, key, nearestKey(prefix, key, known))
			}
		}
	default:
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

func nearestKey(prefix, key string, known map[string]reflect.Type) string {
	if meant, ok := meantKeys[prefix+key]; ok {
		return meant
	}
	return fly.Nearest(key, sortedKeys(known))
}
