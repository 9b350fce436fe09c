package faults_test

import (
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
)

// runCounts adds up the results of many runs.
type runCounts struct{ runs, requests, faults, secondApplies atomic.Int64 }

func (c *runCounts) addRun(env *acctest.Env) {
	c.runs.Add(1)
	for _, request := range env.Fly.Requests() {
		if c.requests.Add(1); request.Fault != nil {
			c.faults.Add(1)
		}
	}
}

// apply applies a configuration that must succeed. Unlike Must, it makes no plan afterwards.
func apply(t *testing.T, env *acctest.Env, w *acctest.InProcess, config string) driver.Result {
	t.Helper()
	result, err := w.Apply(t.Context(), env.Config(config))
	env.Must(err)
	return result
}

// applyWithFaults applies a configuration with the faults that are set, clears the faults, and
// compares the result with the snapshot of a run without faults. The apply may fail only with an error
// that says to run Terraform again. Such a failure is counted, and the next apply must converge.
func applyWithFaults(t *testing.T, env *acctest.Env, w *acctest.InProcess, config string, want snapshot, counts *runCounts) (atFirstTry bool) {
	t.Helper()
	_, err := w.Apply(t.Context(), env.Config(config))
	if importCandidates(t, env, w, config, err) > 0 {
		_, err = w.Apply(t.Context(), env.Config(config))
	}
	env.Fly.SetFaults(nil)
	if err != nil {
		if errors.Is(err, driver.ErrProtocol) || !strings.Contains(err.Error(), "run Terraform again") {
			t.Fatalf("the error does not say to try again: %v", err)
		}
		t.Logf("a second apply is needed after: %v", err)
		counts.secondApplies.Add(1)
		apply(t, env, w, config)
	}
	wantAllTracked(t, env, trackedBy(w))
	wantSame(t, "Fly holds", takeSnapshot(env).objects, want.objects)
	w.WantPlan(config, nil)
	return err == nil
}
