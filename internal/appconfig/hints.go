package appconfig

import (
	"reflect"
	"slices"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// meantKeys holds the right key for wrong ones that are not spelt like it.
var meantKeys = map[string]string{
	"build.target": "build-target", "restart.max_retries": "retries", "mounts.size": "initial_size", "http_service.port": "internal_port",
}

// hintFor returns sentences on what an unknown key may stand for, each with a space before it. known holds the keys of its table.
func hintFor(prefix, key string, known []string) (hint string) {
	const nearestIs = " The nearest key that it reads there is "
	if lookalike := firstLookalike(key); lookalike != "" {
		return " The key has " + lookalike + "."
	}
	if meant, ok := meantKeys[prefix+key]; ok {
		return nearestIs + meant + "."
	}
	if nearest, found := fly.Nearest(key, known); found {
		hint = nearestIs + nearest + "."
	}

	key = strings.ToLower(key)
	root, shape := "", shapeOf(reflect.TypeFor[file]())
	if strings.HasPrefix(prefix, "machine_config.") {
		root, shape = "machine_config", machineConfigKeys()
	}
	tables := tablesWith(key, shape, root)
	switch {
	case len(tables) == 0:
		return hint
	case hint != "":
		return hint + " It reads " + key + " " + describePlaces(tables) + "."
	}
	return " It belongs " + describePlaces(tables) + "."
}

// shapeOf returns the keys of the table that is decoded into a type. NAME stands for a key that the user chooses.
func shapeOf(decoded reflect.Type) fly.Shape {
	switch decoded.Kind() {
	case reflect.Pointer, reflect.Slice:
		return shapeOf(decoded.Elem())
	case reflect.Map:
		return fly.Shape{"NAME": shapeOf(decoded.Elem())}
	case reflect.Struct:
		shape := fly.Shape{}
		for key, child := range keysOf(decoded) {
			shape[key] = shapeOf(child)
		}
		return shape
	default:
		return nil
	}
}

// tablesWith returns the paths of the tables that have a key, at a path or below it. That of the top level is "".
func tablesWith(key string, shape fly.Shape, path string) (tables []string) {
	if _, hasKey := shape[key]; hasKey {
		tables = append(tables, path)
	}
	for _, name := range sortedKeys(shape) {
		tables = append(tables, tablesWith(key, shape[name], strings.TrimPrefix(path+"."+name, "."))...)
	}
	return tables
}

func describePlaces(tables []string) string {
	// In TOML a key belongs to the table above it, which is how one from the top level usually goes astray.
	if slices.Contains(tables, "") {
		return "at the top level, before the first table"
	}
	last := len(tables) - 1
	if last == 0 {
		return "in " + tables[0]
	}
	return "in " + strings.Join(tables[:last], ", ") + " or " + tables[last]
}
