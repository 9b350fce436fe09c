package driver

import (
	"context"
	"maps"
	"slices"
)

// Destroy destroys everything in state, as terraform destroy does. Unlike an apply of an empty text, it
// first refreshes by making an ordinary plan of the configuration, so an error in that plan stops it.
// Cancelling ctx acts like Ctrl-C, as in Apply.
func (w *Workspace) Destroy(ctx context.Context, text string) (Result, error) {
	config, err := parse(text)
	if err != nil {
		return Result{}, err
	}
	saved := maps.Clone(w.State)
	changes, result, err := w.planDestroy(ctx, config)
	if err != nil {
		w.State = saved
		return result, err
	}
	return w.carryOut(ctx, config, changes, result)
}

func (w *Workspace) planDestroy(ctx context.Context, config *configuration) (map[string]change, Result, error) {
	var refresh Result
	if !w.SkipRefresh && len(w.State) > 0 {
		var err error
		_, refresh, err = w.plan(ctx, config, nil)
		if err != nil {
			return nil, Result{Warnings: refresh.Warnings}, err
		}
	}
	provider, err := w.startProvider(ctx, config)
	if err != nil {
		return nil, Result{}, err
	}
	defer provider.close()
	provider.warnings = refresh.Warnings

	changes := map[string]change{}
	for _, address := range slices.Sorted(maps.Keys(w.State)) {
		changes[address], err = provider.planDelete(ctx, address, w.State[address])
		if err != nil {
			return nil, Result{Warnings: provider.warnings}, err
		}
	}
	return changes, newResult(changes, provider), nil
}
