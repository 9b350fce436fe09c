// Package driver plans and applies HCL through the provider's protocol server,
// in process. It is a small Terraform for tests that need thousands of runs: it
// has resource and provider blocks, references, depends_on and jsonencode, and
// it holds the provider to Terraform's rules for plans and results.
package driver

import (
	"context"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"sync"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

// Object is a resource in state.
type Object struct {
	Value        cty.Value
	Private      []byte
	Tainted      bool
	dependencies []string
}

// Action is what a plan does to a resource.
type Action string

// The actions. A resource that stays as it is has none.
const (
	Create  Action = "create"
	Update  Action = "update"
	Replace Action = "replace"
	Delete  Action = "delete"
)

// Result is what a plan or an apply set out to do, and what it warned of.
type Result struct {
	Actions  map[string]Action
	Warnings []string

	planned map[string]cty.Value
}

// Workspace holds a state. It is for one run at a time.
type Workspace struct {
	// NewProvider starts a provider, and gives the function that ends it.
	NewProvider func() (tfprotov6.ProviderServer, func())
	// Parallelism above 1 visits independent resources at once.
	Parallelism int
	State       map[string]Object

	mu      sync.Mutex
	schemas map[string]blockSchema
}

// Attr gives an attribute as text, by a path such as "mounts.0.volume". It is "" for null or missing.
func (w *Workspace) Attr(address, path string) string {
	object, ok := w.State[address]
	if !ok {
		return ""
	}
	value := object.Value
	for step := range strings.SplitSeq(path, ".") {
		key := cty.StringVal(step)
		if index, err := strconv.ParseInt(step, 10, 64); err == nil && value.Type().IsListType() {
			key = cty.NumberIntVal(index)
		}
		value = child(value, key, cty.String)
	}
	if text, err := convert.Convert(value, cty.String); err == nil && !text.IsNull() {
		return text.AsString()
	}
	if value.IsNull() {
		return ""
	}
	return value.GoString()
}

// Plan refreshes and plans, and changes no state.
func (w *Workspace) Plan(ctx context.Context, text string) (Result, error) {
	saved := maps.Clone(w.State)
	defer func() { w.State = saved }()
	config, err := parse(text)
	if err != nil {
		return Result{}, err
	}
	return w.plan(ctx, config)
}

// Import reads an existing object into state. The text holds the provider block, if any.
func (w *Workspace) Import(ctx context.Context, text, address, id string) error {
	config, err := parse(text)
	if err != nil {
		return err
	}
	p, err := w.startProvider(ctx, config)
	if err != nil {
		return err
	}
	defer p.close()
	typeName, schema := p.schemaOf(address)
	resp, err := p.server.ImportResourceState(ctx, &tfprotov6.ImportResourceStateRequest{TypeName: typeName, ID: id})
	if err = p.check(address, resp.Diagnostics, err); err != nil {
		return err
	}
	stub := resp.ImportedResources[0]
	object, err := p.read(ctx, address, Object{Value: schema.decode(stub.State), Private: stub.Private, dependencies: config.dependencies[address]})
	if err == nil && object == nil {
		err = fmt.Errorf("%s: cannot import %s, which does not exist", address, id)
	}
	if err == nil {
		w.store(address, object)
	}
	return err
}

func (w *Workspace) load(address string, schema blockSchema) Object {
	w.mu.Lock()
	defer w.mu.Unlock()
	if object, ok := w.State[address]; ok {
		return object
	}
	return Object{Value: schema.null()}
}

func (w *Workspace) store(address string, object *Object) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.State == nil {
		w.State = map[string]Object{}
	}
	if object == nil || object.Value.IsNull() {
		delete(w.State, address)
	} else {
		w.State[address] = *object
	}
}

// configOf evaluates a resource's block. value gives each resource that it refers to.
func (w *Workspace) evaluateResource(config *configuration, address string, value func(address string) (cty.Value, bool)) (cty.Value, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	objects := map[string]cty.Value{}
	for _, dependency := range config.dependencies[address] {
		if object, ok := value(dependency); ok {
			objects[dependency] = object
		}
	}
	typeName, _ := splitAddress(address)
	evaluated, err := evaluate(config.resources[address], w.schemas[typeName], objects)
	if err != nil {
		err = fmt.Errorf("%s: %w", address, err)
	}
	return evaluated, err
}
