package simulation

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/workbench"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/provider"
)

const (
	web, worker = "web", "worker"
	groupKey    = machine.GroupKey
)

func newSubject(w *world) *subject {
	for i := range w.First.Regions["ams"] {
		if w.Shape.Volumes && w.Shape.Subject == rollout {
			_, err := w.fly.SeedVolume(app, emulator.Volume{Name: fmt.Sprint("data", i), Region: "ams"})
			must(err)
		}
	}
	return &subject{world: w, workspace: &driver.Workspace{Parallelism: 10}}
}

// subject runs the whole provider through the in-process driver, and keeps the state between runs.
type subject struct {
	world     *world
	workspace *driver.Workspace
	plans     sync.Map
}

// clone returns a subject with a copy of the state, as a second run has.
func (s *subject) clone() *subject {
	return &subject{world: s.world, workspace: &driver.Workspace{Parallelism: 10, State: maps.Clone(s.workspace.State)}}
}

func (s *subject) connect(r *run) {
	variables := workbench.EmulatorEnv(s.world.fly)
	variables["FLY_API_TOKEN"] = r.token
	s.workspace.NewProvider = func() (tfprotov6.ProviderServer, func()) {
		p := provider.New("test")
		p.Transport, p.Getenv = r, func(name string) string { return variables[name] }
		return fastServer{p.Server(), &s.plans}, p.Close
	}
}

// fastServer saves most of the time that the framework would take. It does not validate the
// configurations, which are known to be valid, and answers a plan that is asked for again from a cache.
type fastServer struct {
	tfprotov6.ProviderServer
	plans *sync.Map
}

func (fastServer) ValidateResourceConfig(context.Context, *tfprotov6.ValidateResourceConfigRequest) (*tfprotov6.ValidateResourceConfigResponse, error) {
	return &tfprotov6.ValidateResourceConfigResponse{}, nil
}

func (s fastServer) PlanResourceChange(ctx context.Context, req *tfprotov6.PlanResourceChangeRequest) (*tfprotov6.PlanResourceChangeResponse, error) {
	key := [3]string{string(req.PriorState.MsgPack), string(req.Config.MsgPack), string(req.PriorPrivate)}
	cached, _ := s.plans.Load(key)
	if resp, ok := cached.(*tfprotov6.PlanResourceChangeResponse); ok {
		return resp, nil
	}
	resp, err := s.ProviderServer.PlanResourceChange(ctx, req)
	if err == nil {
		s.plans.Store(key, resp)
	}
	return resp, err
}

func (s *subject) apply(ctx context.Context, r *run) error {
	s.connect(r)
	saved := maps.Clone(s.workspace.State)
	_, err := s.workspace.Apply(ctx, s.config(r.wanted))
	if errors.Is(err, driver.ErrProtocol) || errors.Is(err, driver.ErrUnsupported) {
		must(fmt.Errorf("%w\n%s", err, s.world.sequence))
	}
	if r.killed.Load() {
		s.workspace.State = saved
	}
	return err
}

// plan describes the changes that an apply would make. It returns "" if there are none.
func (s *subject) plan(ctx context.Context, r *run) (string, error) {
	s.connect(r)
	result, err := s.workspace.Plan(ctx, s.config(r.wanted))
	if len(result.Actions) == 0 {
		return "", err
	}
	return fmt.Sprint(result.Actions, result.Warnings), err
}

func (s *subject) config(w wanted) string {
	shape := s.world.Shape
	var text strings.Builder
	fmt.Fprintf(&text, "resource \"fly_secrets\" \"all\" {\napp = %q\nvalues = { S = %q }\n}\n", app, w.Secret)
	if shape.Subject == deployment {
		return text.String() + deploymentConfig(shape, w)
	}
	common := fmt.Sprintf(`app = %q
		image = %q
		env = { V = %q }
		metadata = { label = %q }
		min_secrets_version = fly_secrets.all.version
		services = [{ internal_port = 80, autostart = %t, autostop = %q }]
		`, app, w.Image, w.Env, w.Label, shape.Autostop, map[bool]string{true: "stop", false: "off"}[shape.Autostop])
	if shape.Checks {
		common += `checks = { a = { type = "tcp", port = 80 }, b = { type = "tcp", port = 81 } }` + "\n"
	}
	if shape.Subject == rollout {
		for i := range w.Regions["ams"] {
			mounts := "[]"
			if shape.Volumes {
				mounts = fmt.Sprintf(`[{ volume = "data%d", path = "/data" }]`, i)
			}
			fmt.Fprintf(&text, "resource \"fly_machine\" \"m%d\" {\n%sregion = \"ams\"\nmounts = %s\nrollout = { group = \"web\", max_unavailable = %d }\ntimeouts { update = \"3m\" }\n}\n",
				i, common, mounts, w.MaxUnavailable)
		}
		return text.String()
	}
	counts, err := json.Marshal(w.Regions)
	must(err)
	fmt.Fprintf(&text, `resource "fly_machine_group" "web" {
		%sname = "web"
		regions = %s
		strategy = %q
		max_unavailable = %d
		rollback = %t
		health_timeout = %q
		release_command = %s
		timeouts { update = %q }
	}`, common, counts, w.Strategy, w.MaxUnavailable, w.RollBack, healthTimeout, map[bool]string{true: `["migrate"]`, false: "[]"}[w.Release], deployTimeout)
	return text.String()
}
