package driver

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/zclconf/go-cty/cty"
)

// change is the plan for one resource.
type change struct {
	// action is empty if the resource does not change.
	action Action
	// planned holds the value and the private state from the provider's last plan.
	planned Object
}

// planner refreshes a workspace's state and plans a change for each resource.
type planner struct {
	workspace *Workspace
	provider  *providerClient
	config    *configuration
	// replace lists the addresses to replace even if they have not changed.
	replace []string

	mu      sync.Mutex
	changes map[string]change
}

// Plan refreshes and plans the configuration in text. It leaves the state as it was.
func (w *Workspace) Plan(ctx context.Context, text string) (Result, error) {
	config, err := parse(text)
	if err != nil {
		return Result{}, err
	}
	saved := maps.Clone(w.State)
	defer func() { w.State = saved }()
	_, result, err := w.plan(ctx, config, nil)
	return result, err
}

// plan returns the changes by address, and leaves the refreshed objects in state.
func (w *Workspace) plan(ctx context.Context, config *configuration, replace []string) (map[string]change, Result, error) {
	provider, err := w.startProvider(ctx, config)
	if err != nil {
		return nil, Result{}, err
	}
	defer provider.close()

	g := configGraph(config)
	for address := range w.State {
		if config.resources[address] == nil {
			g[node{address: address}] = nil
		}
	}
	p := &planner{workspace: w, provider: provider, config: config, replace: replace, changes: map[string]change{}}
	err = g.walk(w.Parallelism, func(n node) error { return p.planResource(ctx, n.address) })
	return p.changes, newResult(p.changes, provider), err
}

func (p *planner) planResource(ctx context.Context, address string) error {
	_, schema := p.provider.schemaOf(address)
	prior := p.workspace.load(address, schema)
	var err error
	if !prior.Value.IsNull() && !p.workspace.SkipRefresh {
		if prior, err = p.provider.read(ctx, address, prior); err != nil {
			return err
		}
	}

	var next change
	switch {
	case p.config.resources[address] != nil:
		next, err = p.planConfigured(ctx, address, prior)
		prior.dependencies = p.dependenciesDuringApply(address, prior, next.action)
		prior.createBeforeDestroy = p.config.createsBeforeDestroy(address)
	case !prior.Value.IsNull():
		next, err = p.provider.planDelete(ctx, address, prior)
	}
	if err != nil {
		return err
	}
	p.workspace.store(address, prior)

	p.mu.Lock()
	defer p.mu.Unlock()
	p.changes[address] = next
	return nil
}

// planConfigured plans a resource that is in the configuration. The prior value is null if it does not exist.
func (p *planner) planConfigured(ctx context.Context, address string, prior Object) (change, error) {
	configValue, err := evaluateResource(ctx, p.provider, p.config, address, p.plannedValue)
	if err != nil {
		return change{}, err
	}
	_, schema := p.provider.schemaOf(address)
	absent := Object{Value: schema.null()}
	action := Replace
	switch {
	case prior.Value.IsNull():
		action = Create
	case prior.Tainted:
		// Terraform plans a tainted resource as a new one, without its state or private state.
	default:
		withIgnored := p.config.lifecycles[address].withIgnoredValues(schema, prior.Value, configValue)
		planned, requiresReplace, err := p.provider.plan(ctx, address, prior, withIgnored)
		if err != nil {
			return change{}, err
		}
		if !requiresReplace && !slices.Contains(p.replace, address) {
			if planned.Value.RawEquals(prior.Value) {
				return change{planned: planned}, nil
			}
			return change{action: Update, planned: planned}, nil
		}
		// Terraform plans a replacement a second time as a create, with the private state from the first plan.
		// That plan ignores no changes, and its warnings are dropped.
		absent.Private = planned.Private
		planned, _, err = p.provider.withoutWarnings().plan(ctx, address, absent, configValue)
		return change{action: Replace, planned: planned}, err
	}
	planned, _, err := p.provider.plan(ctx, address, absent, configValue)
	return change{action: action, planned: planned}, err
}

func (p *planner) plannedValue(address string) cty.Value {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.changes[address].planned.Value
}

// dependenciesDuringApply returns the dependencies to keep in state after a plan. A resource that
// is about to change keeps its old dependencies too, because they still affect the order of the apply.
func (p *planner) dependenciesDuringApply(address string, prior Object, action Action) []string {
	dependencies := p.config.allDependencies(address)
	if action != "" {
		dependencies = append(dependencies, prior.dependencies...)
		slices.Sort(dependencies)
	}
	return slices.Compact(dependencies)
}

// evaluateResource evaluates a resource's block and has the provider validate it.
// valueOf returns the value of each resource that the block refers to.
func evaluateResource(ctx context.Context, provider *providerClient, config *configuration, address string, valueOf func(address string) cty.Value) (cty.Value, error) {
	resources := map[string]cty.Value{}
	for _, dependency := range config.dependencies[address] {
		resources[dependency] = valueOf(dependency)
	}
	_, schema := provider.schemaOf(address)
	value, err := evaluate(config.resources[address], schema, resources)
	if err == nil {
		err = config.lifecycles[address].checkIgnored(schema.valueType)
	}
	if err != nil {
		return cty.NilVal, fmt.Errorf("%s: %w", address, err)
	}
	return value, provider.validate(ctx, address, value)
}
