package simulation

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/workbench"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/provider"
)

// This file holds what a run sends, and what its requests set off.

// RoundTrip sends a request, unless the run is dead or the API is down.
func (r *run) RoundTrip(request *http.Request) (*http.Response, error) {
	path := request.URL.Path
	isChange := request.Method != http.MethodGet && strings.HasPrefix(path, "/v1/apps/") && !strings.HasSuffix(path, "/lease")
	if isChange && strings.Contains(path, "/machines") {
		r.enter(request.Method + " " + machineID.ReplaceAllString(path, ""))
	}
	if r.isKilled() || time.Now().Before(*r.world.outageEnds.Load()) {
		return nil, errors.New("connection refused")
	}
	if isChange {
		r.reach(int(r.writes.Add(1)))
	}
	sent := time.Now()
	response, err := r.world.fly.Transport().RoundTrip(request)
	if err == nil && response.StatusCode == http.StatusOK && request.Method == http.MethodGet && strings.HasSuffix(path, "/machines") {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.lists = append(r.lists, sent)
	}
	return response, err
}

var machineID = regexp.MustCompile(`[0-9a-f]{14}`)

// enter sets off what the step has for a phase, before the request that begins it.
func (r *run) enter(phase string) {
	r.mu.Lock()
	isNew := !slices.Contains(r.phases, phase)
	if isNew {
		r.phases = append(r.phases, phase)
	}
	number := len(r.phases)
	r.mu.Unlock()
	r.setOff(func(at moment, happen func()) {
		if isNew && at.Phase == number {
			happen()
		}
	})
}

// reach sets off what the step has for a write. With no delay, the write takes effect and its answer has not come yet.
func (r *run) reach(write int) {
	r.setOff(func(at moment, happen func()) {
		if at.Write != write {
			return
		}
		r.others.Go(func() {
			select {
			case <-r.done:
			case <-time.After(at.Delay + tick):
				happen()
			}
		})
	})
}

// setOff offers the step's cut, and each of its events that has a moment, to a function that decides when it happens.
func (r *run) setOff(schedule func(at moment, happen func())) {
	if r.step.Cut != nil {
		schedule(*r.step.Cut, func() {
			r.world.logf("%s is cut off", r)
			r.isCut.Store(true)
			r.cancel()
		})
	}
	for _, e := range r.step.Events {
		if e.At == nil {
			continue
		}
		schedule(*e.At, func() {
			r.isStirred.Store(true)
			if !e.Kind.isHarmless {
				r.isDisturbed.Store(true)
			}
			r.world.happen(e)
		})
	}
}

// newProvider starts a provider. Terraform starts one for the plan, and another for the apply.
func (r *run) newProvider() (tfprotov6.ProviderServer, func()) {
	if r.providers.Add(1) == 2 && r.step.Command != destroy {
		r.afterPlan()
	}
	variables := workbench.EmulatorEnv(r.world.fly)
	variables["FLY_API_TOKEN"] = r.token
	p := provider.New("test")
	p.Transport, p.Getenv = r, func(name string) string { return variables[name] }
	return fastServer{p.Server(), &r.plans}, p.Close
}

// afterPlan lets the events happen that make a saved plan stale. The run is then judged from what its apply finds.
func (r *run) afterPlan() {
	for _, e := range r.step.Events {
		if e.At != nil && e.At.isAfterPlan() {
			r.isStale = true
			r.world.happen(e)
			r.world.fly.Settle()
			r.begin()
		}
	}
}

// fastServer saves much of the time that the plugin framework takes. It does not validate the configurations,
// which are known to be valid. It gives a machine's plan again when the apply repeats it, since that is the slowest.
type fastServer struct {
	tfprotov6.ProviderServer
	plans *sync.Map
}

func (s fastServer) PlanResourceChange(ctx context.Context, req *tfprotov6.PlanResourceChangeRequest) (*tfprotov6.PlanResourceChangeResponse, error) {
	key := [3]string{string(req.PriorState.MsgPack), string(req.Config.MsgPack), string(req.PriorPrivate)}
	cached, _ := s.plans.Load(key)
	if resp, isCached := cached.(*tfprotov6.PlanResourceChangeResponse); isCached {
		return resp, nil
	}
	resp, err := s.ProviderServer.PlanResourceChange(ctx, req)
	if err == nil && req.TypeName == "fly_machine" {
		s.plans.Store(key, resp)
	}
	return resp, err
}

func (fastServer) ValidateResourceConfig(context.Context, *tfprotov6.ValidateResourceConfigRequest) (*tfprotov6.ValidateResourceConfigResponse, error) {
	return &tfprotov6.ValidateResourceConfigResponse{}, nil
}
