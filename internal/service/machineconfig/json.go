package machineconfig

import (
	"encoding/json"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// jsonText writes JSON as Terraform's jsonencode does.
func jsonText(value any) string {
	text, _ := json.Marshal(value) // It came from JSON, so it cannot fail.
	return string(text)
}

// leaves yields each value that is not an object, with its path, in a stable order.
func leaves(object map[string]any) iter.Seq2[[]string, any] {
	return func(yield func([]string, any) bool) {
		for _, key := range slices.Sorted(maps.Keys(object)) {
			child, nested := object[key].(map[string]any)
			if !nested && !yield([]string{key}, object[key]) {
				return
			}
			for below, value := range leaves(child) {
				if !yield(append([]string{key}, below...), value) {
					return
				}
			}
		}
	}
}

func hasLeaf(config fly.Object, jsonPath []string) bool {
	last := len(jsonPath) - 1
	_, ok := config.Object(jsonPath[:last]...)[jsonPath[last]]
	return ok
}

// removeLeaf removes the value at a path, and any parent objects that become empty.
func removeLeaf(config fly.Object, jsonPath []string) {
	config.Set(nil, jsonPath...)
	if parent := jsonPath[:len(jsonPath)-1]; len(parent) > 0 && len(config.Object(parent...)) == 0 {
		removeLeaf(config, parent)
	}
}

// withoutNulls removes the keys whose value is null, such as those that an HCL conditional produces.
func withoutNulls(value any) any {
	items, _ := value.([]any)
	for _, item := range items {
		withoutNulls(item)
	}
	object, _ := value.(map[string]any)
	maps.DeleteFunc(object, func(_ string, child any) bool { return withoutNulls(child) == nil })
	return value
}

// isEmptyJSON reports whether Fly would omit the value from its replies.
func isEmptyJSON(value any) bool { return sameJSON(value, nil) }

func sameJSON(a, b any) bool { return satisfiesJSON(a, b, "") && satisfiesJSON(b, a, "") }

// satisfiesJSON reports whether have contains everything that want sets. Absent, null and zero values
// are equivalent. key is the JSON key of the two values.
func satisfiesJSON(have, want any, key string) bool {
	switch want := want.(type) {
	case nil:
		return have == nil || satisfiesJSON(nil, have, key)
	case map[string]any:
		object, ok := have.(map[string]any)
		for name, value := range want {
			if !satisfiesJSON(object[name], value, name) {
				return false
			}
		}
		return ok || have == nil
	case []any:
		list, ok := have.([]any)
		return (ok || have == nil) && slices.EqualFunc(list, want, func(a, b any) bool { return satisfiesJSON(a, b, key) })
	case json.Number:
		number, _ := have.(json.Number)
		got, _ := number.Float64()
		wanted, _ := want.Float64()
		return (number != "" || have == nil) && got == wanted || key == "timeout" && sameDuration(have, want)
	case string:
		text, _ := have.(string)
		return have == want || have == nil && want == "" ||
			key == "image" && fly.ImageSatisfies(text, want) || key == "timeout" && sameDuration(have, want)
	}
	return have == want || have == nil && want == false
}

// sameDuration compares durations, of which at least one is text. A number is nanoseconds.
func sameDuration(a, b any) bool {
	_, aIsText := a.(string)
	_, bIsText := b.(string)
	first, firstOK := durationOf(a)
	second, secondOK := durationOf(b)
	return (aIsText || bIsText) && firstOK && secondOK && first == second
}

func durationOf(value any) (time.Duration, bool) {
	if nanoseconds, ok := fly.Int64Of(value); ok {
		return time.Duration(nanoseconds), true
	}
	text, _ := value.(string)
	length, err := time.ParseDuration(text)
	return length, err == nil
}
