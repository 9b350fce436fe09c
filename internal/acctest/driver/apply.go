package driver

import (
	"context"
	"fmt"
	"maps"

	"github.com/zclconf/go-cty/cty"
)

// applier carries out planned changes, and records the results in a workspace's state.
type applier struct {
	workspace *Workspace
	provider  *providerClient
	config    *configuration
	changes   map[string]change
}

// Apply plans the configuration in text and carries out the plan. An empty text destroys everything.
// Cancelling ctx acts like Ctrl-C: running operations are cancelled, and no others start.
func (w *Workspace) Apply(ctx context.Context, text string) (Result, error) {
	return w.ApplyReplacing(ctx, text)
}

// ApplyReplacing is Apply with a -replace option for each address. Unlike a tainted
// resource, such a resource is first planned as an update and keeps its private state.
func (w *Workspace) ApplyReplacing(ctx context.Context, text string, addresses ...string) (Result, error) {
	config, err := parse(text)
	if err != nil {
		return Result{}, err
	}
	for _, address := range addresses {
		if config.resources[address] == nil {
			return Result{}, fmt.Errorf("cannot replace %s, which is not declared", address)
		}
	}
	saved := maps.Clone(w.State)
	changes, result, err := w.plan(ctx, config, addresses)
	if err != nil {
		w.State = saved
		return result, err
	}
	if len(result.Actions) == 0 {
		return result, nil
	}
	provider, err := w.startProvider(ctx, config)
	if err != nil {
		return result, err
	}
	defer provider.close()

	a := &applier{workspace: w, provider: provider, config: config, changes: changes}
	err = a.graph().walk(w.Parallelism, func(n node) error {
		switch {
		case changes[n.address].action == "":
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case n.destroy:
			return a.destroy(ctx, n.address)
		}
		return a.createOrUpdate(ctx, n.address)
	})
	result.Warnings = append(result.Warnings, provider.warnings...)
	return result, err
}

// graph orders the operations of an apply as Terraform does. Resources that do
// not change stay in the graph, because others may depend on each other through them.
func (a *applier) graph() graph {
	g := configGraph(a.config)
	for address, change := range a.changes {
		if change.action == Delete || change.action == Replace {
			g[node{address: address, destroy: true}] = nil
		}
	}
	for address, change := range a.changes {
		if change.action == "" {
			continue
		}
		createOrUpdate, destroy := node{address: address}, node{address: address, destroy: true}
		g.addEdge(destroy, createOrUpdate)
		for _, dependency := range a.workspace.State[address].dependencies {
			destroyDependency := node{address: dependency, destroy: true}
			// A resource is destroyed before its dependencies are destroyed or changed.
			g.addEdge(destroy, destroyDependency)
			if a.changes[dependency].action != "" {
				g.addEdge(destroy, node{address: dependency})
			}
			// A resource is changed after its dependencies are destroyed, even those that it no longer refers to.
			g.addEdge(destroyDependency, createOrUpdate)
		}
	}
	return g
}

func (a *applier) destroy(ctx context.Context, address string) error {
	_, schema := a.provider.schemaOf(address)
	object := a.workspace.load(address, schema)
	// Terraform sends the private state from the plan, and not the one in state. For a replacement,
	// that is the plan of the new object, so a tainted resource's own private state is lost.
	planned := Object{Value: schema.null(), Private: a.changes[address].planned.Private}
	remaining, err := a.provider.apply(ctx, address, object.Value, schema.null(), planned)
	if err != nil && remaining.Value.IsNull() {
		// The destroy failed, so the object may still exist.
		return err
	}
	object.Value, object.Private = remaining.Value, remaining.Private
	a.workspace.store(address, object)
	return err
}

// createOrUpdate plans a resource again, now that its dependencies are known, and applies that plan.
func (a *applier) createOrUpdate(ctx context.Context, address string) error {
	configValue, err := evaluateResource(ctx, a.provider, a.config, address, a.currentValue)
	if err != nil {
		return err
	}
	_, schema := a.provider.schemaOf(address)
	prior := a.workspace.load(address, schema)
	planned, requiresReplace, err := a.provider.plan(ctx, address, prior, configValue)
	if err != nil {
		return err
	}
	if requiresReplace {
		return fmt.Errorf("%w: the update of %s became a replacement during apply", ErrProtocol, address)
	}
	if err := checkConsistent(a.changes[address].planned.Value, planned.Value, address); err != nil {
		return fmt.Errorf("%w: %w", ErrProtocol, err)
	}

	// An update is skipped if the values that were unknown turn out not to change.
	applied := prior
	if !planned.Value.RawEquals(prior.Value) {
		applied, err = a.provider.apply(ctx, address, prior.Value, configValue, planned)
	}
	if !applied.Value.IsNull() {
		applied.Tainted = err != nil && prior.Value.IsNull()
		applied.dependencies = a.config.allDependencies(address)
		a.workspace.store(address, applied)
	}
	return err
}

func (a *applier) currentValue(address string) cty.Value {
	_, schema := a.provider.schemaOf(address)
	return a.workspace.load(address, schema).Value
}
