package driver

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"
)

func (w *Workspace) plan(ctx context.Context, config *configuration) (Result, error) {
	result := Result{Actions: map[string]Action{}, planned: map[string]cty.Value{}}
	p, err := w.startProvider(ctx, config)
	if err != nil {
		return result, err
	}
	defer p.close()
	dependencies := maps.Clone(config.dependencies)
	for address := range w.State {
		if _, configured := dependencies[address]; !configured {
			dependencies[address] = nil
		}
	}
	err = walk(dependencies, w.Parallelism, func(address string) error {
		action, planned, err := w.planResource(ctx, p, config, address, result)
		w.mu.Lock()
		defer w.mu.Unlock()
		if result.planned[address] = planned; action != "" {
			result.Actions[address] = action
		}
		return err
	})
	result.Warnings = p.warnings
	return result, err
}

func (w *Workspace) planResource(ctx context.Context, p *providerClient, config *configuration, address string, partial Result) (Action, cty.Value, error) {
	_, schema := p.schemaOf(address)
	if prior := w.load(address, schema); !prior.Value.IsNull() {
		refreshed, err := p.read(ctx, address, prior)
		if err != nil {
			return "", schema.null(), err
		}
		w.store(address, refreshed)
	}
	prior := w.load(address, schema)
	if config.resources[address] == nil {
		if prior.Value.IsNull() {
			return "", schema.null(), nil
		}
		_, _, err := p.plan(ctx, address, prior, schema.null())
		return Delete, schema.null(), err
	}

	configValue, err := w.evaluateResource(config, address, func(dependency string) (cty.Value, bool) {
		value, ok := partial.planned[dependency]
		return value, ok
	})
	if err == nil {
		err = p.validate(ctx, address, configValue)
	}
	if err != nil {
		return "", schema.null(), err
	}
	action := Create
	if !prior.Value.IsNull() {
		action = Replace
	}
	if action == Replace && !prior.Tainted {
		planned, replace, err := p.plan(ctx, address, prior, configValue)
		switch {
		case err != nil || planned.Value.RawEquals(prior.Value):
			return "", prior.Value, err
		case !replace:
			return Update, planned.Value, nil
		}
	}
	planned, _, err := p.plan(ctx, address, Object{Value: schema.null()}, configValue)
	return action, planned.Value, err
}

// Apply plans, and carries the plan out. An empty text destroys everything.
// Cancelling ctx is Ctrl-C: work under way is told, and no more is begun.
func (w *Workspace) Apply(ctx context.Context, text string) (Result, error) {
	config, err := parse(text)
	if err != nil {
		return Result{}, err
	}
	saved := maps.Clone(w.State)
	result, err := w.plan(ctx, config)
	if err != nil {
		w.State = saved
		return result, err
	}
	if len(result.Actions) == 0 {
		return result, nil
	}
	p, err := w.startProvider(ctx, config)
	if err != nil {
		return result, err
	}
	defer p.close()

	// Whatever goes away goes first, and before the things that it needed.
	dependents := map[string][]string{}
	for _, address := range slices.Sorted(maps.Keys(w.State)) {
		dependents[address] = slices.Clip(dependents[address])
		for _, dependency := range w.State[address].dependencies {
			dependents[dependency] = append(dependents[dependency], address)
		}
	}
	err = walk(dependents, w.Parallelism, func(address string) error {
		if action := result.Actions[address]; action != Delete && action != Replace {
			return nil
		}
		return w.destroyResource(ctx, p, address)
	})
	if err == nil {
		err = walk(config.dependencies, w.Parallelism, func(address string) error {
			if result.Actions[address] == "" {
				return nil
			}
			return w.applyResource(ctx, p, config, address, result.planned[address])
		})
	}
	result.Warnings = append(result.Warnings, p.warnings...)
	return result, err
}

func (w *Workspace) destroyResource(ctx context.Context, p *providerClient, address string) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	_, schema := p.schemaOf(address)
	prior := w.load(address, schema)
	left, err := p.apply(ctx, address, prior.Value, schema.null(), Object{Value: schema.null(), Private: prior.Private})
	if err == nil {
		w.store(address, left)
	} else if !left.Value.IsNull() {
		prior.Value, prior.Private = left.Value, left.Private
		w.store(address, prior)
	}
	return err
}

// applyOne plans again with everything known, as Terraform does, and applies that.
func (w *Workspace) applyResource(ctx context.Context, p *providerClient, config *configuration, address string, savedPlan cty.Value) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	_, schema := p.schemaOf(address)
	prior := w.load(address, schema)
	configValue, err := w.evaluateResource(config, address, func(dependency string) (cty.Value, bool) {
		object, ok := w.State[dependency]
		return object.Value, ok
	})
	if err == nil {
		err = p.validate(ctx, address, configValue)
	}
	if err != nil {
		return err
	}
	planned, replace, err := p.plan(ctx, address, prior, configValue)
	if err != nil || planned.Value.RawEquals(prior.Value) {
		return err
	}
	if replace {
		return fmt.Errorf("%w: the update of %s became a replacement during apply", ErrProtocol, address)
	}
	if err := checkConsistent(savedPlan, planned.Value, address); err != nil {
		return errors.Join(ErrProtocol, err)
	}
	result, err := p.apply(ctx, address, prior.Value, configValue, planned)
	if !result.Value.IsNull() {
		result.dependencies, result.Tainted = config.dependencies[address], err != nil && prior.Value.IsNull()
		w.store(address, result)
	}
	return err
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

// evaluateResource evaluates a resource's block. value gives each resource that it refers to.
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
	evaluated, err := evaluate(config.resources[address], w.schemas.resources[typeName], objects)
	if err != nil {
		err = fmt.Errorf("%s: %w", address, err)
	}
	return evaluated, err
}
