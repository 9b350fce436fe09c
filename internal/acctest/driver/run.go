package driver

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"
)

func (w *Workspace) plan(ctx context.Context, config *module) (Result, error) {
	result := Result{Actions: map[string]Action{}, planned: map[string]cty.Value{}}
	p, err := w.start(ctx, config)
	if err != nil {
		return result, err
	}
	defer p.close()
	needs := maps.Clone(config.needs)
	for address := range w.State {
		if _, configured := needs[address]; !configured {
			needs[address] = nil
		}
	}
	err = walk(needs, w.Parallelism, func(address string) error {
		action, planned, err := w.planOne(ctx, p, config, address, result)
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

func (w *Workspace) planOne(ctx context.Context, p *process, config *module, address string, sofar Result) (Action, cty.Value, error) {
	_, of := p.kindOf(address)
	if prior := w.load(address, of); !prior.Value.IsNull() {
		refreshed, err := p.read(ctx, address, prior)
		if err != nil {
			return "", of.null(), err
		}
		w.store(address, refreshed)
	}
	prior := w.load(address, of)
	if config.resources[address] == nil {
		if prior.Value.IsNull() {
			return "", of.null(), nil
		}
		_, _, err := p.plan(ctx, address, prior, of.null())
		return Delete, of.null(), err
	}

	written, err := w.configOf(config, address, func(needed string) (cty.Value, bool) {
		value, ok := sofar.planned[needed]
		return value, ok
	})
	if err == nil {
		err = p.validate(ctx, address, written)
	}
	if err != nil {
		return "", of.null(), err
	}
	action := Create
	if !prior.Value.IsNull() {
		action = Replace
	}
	if action == Replace && !prior.Tainted {
		planned, replace, err := p.plan(ctx, address, prior, written)
		switch {
		case err != nil || planned.Value.RawEquals(prior.Value):
			return "", prior.Value, err
		case !replace:
			return Update, planned.Value, nil
		}
	}
	planned, _, err := p.plan(ctx, address, Object{Value: of.null()}, written)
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
	p, err := w.start(ctx, config)
	if err != nil {
		return result, err
	}
	defer p.close()

	// Whatever goes away goes first, and before the things that it needed.
	neededBy := map[string][]string{}
	for _, address := range slices.Sorted(maps.Keys(w.State)) {
		neededBy[address] = slices.Clip(neededBy[address])
		for _, needed := range w.State[address].needs {
			neededBy[needed] = append(neededBy[needed], address)
		}
	}
	err = walk(neededBy, w.Parallelism, func(address string) error {
		if action := result.Actions[address]; action != Delete && action != Replace {
			return nil
		}
		return w.destroyOne(ctx, p, address)
	})
	if err == nil {
		err = walk(config.needs, w.Parallelism, func(address string) error {
			if result.Actions[address] == "" {
				return nil
			}
			return w.applyOne(ctx, p, config, address, result.planned[address])
		})
	}
	result.Warnings = append(result.Warnings, p.warnings...)
	return result, err
}

func (w *Workspace) destroyOne(ctx context.Context, p *process, address string) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	_, of := p.kindOf(address)
	prior := w.load(address, of)
	left, err := p.apply(ctx, address, prior.Value, of.null(), Object{Value: of.null(), Private: prior.Private})
	if err == nil {
		w.store(address, nil)
	} else if !left.Value.IsNull() {
		prior.Value, prior.Private = left.Value, left.Private
		w.store(address, &prior)
	}
	return err
}

// applyOne plans again with everything known, as Terraform does, and applies that.
func (w *Workspace) applyOne(ctx context.Context, p *process, config *module, address string, promised cty.Value) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	_, of := p.kindOf(address)
	prior := w.load(address, of)
	written, err := w.configOf(config, address, func(needed string) (cty.Value, bool) {
		object, ok := w.State[needed]
		return object.Value, ok
	})
	if err == nil {
		err = p.validate(ctx, address, written)
	}
	if err != nil {
		return err
	}
	planned, replace, err := p.plan(ctx, address, prior, written)
	if err != nil || planned.Value.RawEquals(prior.Value) {
		return err
	}
	if replace {
		return fmt.Errorf("%w: the update of %s became a replacement during apply", ErrProtocol, address)
	}
	if err := checkKept(promised, planned.Value, address); err != nil {
		return errors.Join(ErrProtocol, err)
	}
	result, err := p.apply(ctx, address, prior.Value, written, planned)
	if !result.Value.IsNull() {
		result.needs, result.Tainted = config.needs[address], err != nil && prior.Value.IsNull()
		w.store(address, &result)
	}
	return err
}
