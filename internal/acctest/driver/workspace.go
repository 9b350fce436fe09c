// Package driver is a small Terraform for tests. It plans and applies HCL through
// a provider's protocol server in the same process, so a run takes milliseconds.
//
// It implements resource blocks, one provider block, references between
// resources, depends_on, ignore_changes, create_before_destroy and jsonencode, and
// it checks plans and results by Terraform's rules. For any other part of the
// language it returns [ErrUnsupported]. It does the same for a schema with dynamic
// types, tuples, sets of nested attributes or repeated blocks.
//
// Unlike Terraform, it does not send resource identities, validate the provider
// block or upgrade the state on every run.
//
// The package has no global state, and every goroutine ends before the call
// that started it returns, so it can run in a testing/synctest bubble.
package driver

import (
	"strconv"
	"strings"
	"sync"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

// Object is a resource in state.
type Object struct {
	Value   cty.Value
	Private []byte
	Tainted bool

	// dependencies lists the resources that the object depends on, directly or not.
	// They are kept in state, because a destroy may have no configuration to consult.
	dependencies []string
	// createBeforeDestroy is kept in state for the same reason.
	createBeforeDestroy bool
}

// Workspace holds a state. Only one of its methods may run at a time.
type Workspace struct {
	// NewProvider starts a provider, and returns it with a function that stops it.
	NewProvider func() (tfprotov6.ProviderServer, func())
	// Parallelism is the most operations that run at once. If it is 0 or 1,
	// they run on the caller's goroutine, always in the same order.
	Parallelism int
	// SkipRefresh plans from the state as it is, as -refresh=false does.
	SkipRefresh bool
	// State holds the resources by address, and deposed objects by [DeposedAddress].
	State map[string]Object

	// mu guards State during a run.
	mu      sync.Mutex
	schemas *providerSchemas
}

// Attr returns an attribute as text, given a path such as "mounts.0.volume". It
// returns "" if the value is null, or if the resource or an element is missing.
func (w *Workspace) Attr(address, path string) string {
	object, ok := w.State[address]
	if !ok {
		return ""
	}
	return textAt(object.Value, path)
}

func textAt(value cty.Value, path string) string {
	for step := range strings.SplitSeq(path, ".") {
		if !value.IsKnown() {
			break
		}
		if value.Type().IsSetType() && hasContent(value) {
			value = cty.TupleVal(value.AsValueSlice())
		}
		key := cty.StringVal(step)
		if index, err := strconv.ParseInt(step, 10, 64); err == nil && !value.Type().IsMapType() {
			key = cty.NumberIntVal(index)
		}
		value = child(value, key, cty.String)
	}
	if !value.IsKnown() {
		return Unknown
	}
	if value.IsNull() {
		return ""
	}
	if text, err := convert.Convert(value, cty.String); err == nil {
		return text.AsString()
	}
	return value.GoString()
}

// load returns an object from state. Its value is null if the state has none at that address.
func (w *Workspace) load(address string, schema blockSchema) Object {
	w.mu.Lock()
	defer w.mu.Unlock()
	if object, ok := w.State[address]; ok {
		return object
	}
	return Object{Value: schema.null()}
}

// store saves an object in state, or removes it if its value is null.
func (w *Workspace) store(address string, object Object) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.State == nil {
		w.State = map[string]Object{}
	}
	if object.Value.IsNull() {
		delete(w.State, address)
	} else {
		w.State[address] = object
	}
}
