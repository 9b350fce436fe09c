package field

import (
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

// Limit bounds the size of a value.
type Limit struct {
	// Megabytes bounds all the text in the value together.
	Megabytes int
	// Entries bounds the length of a list or a map.
	Entries int
	// Advice says what to do with more.
	Advice string
}

// String states the limit, for an attribute's description.
func (l Limit) String() string {
	if l.Entries == 0 {
		return fmt.Sprintf("At most %d MB.", l.Megabytes)
	}
	return fmt.Sprintf("At most %d entries, and %d MB in all.", l.Entries, l.Megabytes)
}

// Check adds an error if the known parts of a value exceed the limit.
func (l Limit) Check(value attr.Value, at path.Path, diags *diag.Diagnostics) {
	switch bytes, entries := measure(value); {
	case bytes > l.Megabytes<<20:
		Refuse(diags, at, fmt.Sprintf("holds %.1f MB, and the provider's limit is %d MB; %s", float64(bytes)/(1<<20), l.Megabytes, l.Advice))
	case entries > l.Entries:
		Refuse(diags, at, fmt.Sprintf("has %d entries, and the provider's limit is %d; %s", entries, l.Entries, l.Advice))
	}
}

func measure(value attr.Value) (bytes, entries int) {
	add := func(key string, child attr.Value) {
		size, _ := measure(child)
		bytes, entries = bytes+len(key)+size, entries+1
	}
	switch value := value.(type) {
	case types.String:
		bytes = len(value.ValueString())
	case types.List:
		for _, element := range value.Elements() {
			add("", element)
		}
	case types.Map:
		for key, element := range value.Elements() {
			add(key, element)
		}
	case types.Object:
		for _, attribute := range value.Attributes() {
			add("", attribute)
		}
	}
	return bytes, entries
}
