package machine_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/sample"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	lifecycle "github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/provider"
)

// comparingServer sends each refresh and plan to the provider and to the framework
// alone, and fails the test if the answers differ.
type comparingServer struct {
	tfprotov6.ProviderServer
	plain   tfprotov6.ProviderServer
	t       *testing.T
	machine tftypes.Type
	// fastReads and fastPlans count the answers that bypassed the framework.
	fastReads, fastPlans *int
}

func (s comparingServer) ConfigureProvider(ctx context.Context, req *tfprotov6.ConfigureProviderRequest) (*tfprotov6.ConfigureProviderResponse, error) {
	if _, err := s.plain.ConfigureProvider(ctx, req); err != nil {
		return nil, err
	}
	return s.ProviderServer.ConfigureProvider(ctx, req)
}

func (s comparingServer) ReadResource(ctx context.Context, req *tfprotov6.ReadResourceRequest) (*tfprotov6.ReadResourceResponse, error) {
	got, err := s.ProviderServer.ReadResource(ctx, req)
	if err != nil || got.NewState != req.CurrentState {
		return got, err
	}
	*s.fastReads++
	want, err := s.plain.ReadResource(ctx, req)
	s.wantSame("refresh", got.NewState, want.NewState, got.Private, want.Private)
	if len(want.Diagnostics) > 0 || !reflect.DeepEqual(got.NewIdentity, want.NewIdentity) {
		s.t.Errorf("the framework's refresh has the diagnostics %v and the identity %v", want.Diagnostics, want.NewIdentity)
	}
	return got, err
}

func (s comparingServer) PlanResourceChange(ctx context.Context, req *tfprotov6.PlanResourceChangeRequest) (*tfprotov6.PlanResourceChangeResponse, error) {
	got, err := s.ProviderServer.PlanResourceChange(ctx, req)
	if err != nil || got.PlannedState != req.PriorState {
		return got, err
	}
	*s.fastPlans++
	want, err := s.plain.PlanResourceChange(ctx, req)
	s.wantSame("plan", got.PlannedState, want.PlannedState, got.PlannedPrivate, want.PlannedPrivate)
	if len(want.Diagnostics)+len(want.RequiresReplace) > 0 {
		s.t.Errorf("the framework's plan has the diagnostics %v and replaces %v", want.Diagnostics, want.RequiresReplace)
	}
	return got, err
}

func (s comparingServer) wantSame(what string, got, want *tfprotov6.DynamicValue, gotPrivate, wantPrivate []byte) {
	gotValue, gotErr := got.Unmarshal(s.machine)
	wantValue, wantErr := want.Unmarshal(s.machine)
	if differences, err := gotValue.Diff(wantValue); len(differences) > 0 || gotErr != nil || wantErr != nil || err != nil {
		s.t.Errorf("the fast %s differs from the framework's: %v (%v, %v, %v)", what, differences, gotErr, wantErr, err)
	}
	// No private state and an empty one mean the same.
	gotFields, gotErr := framework.DecodePrivate[fly.Object](gotPrivate)
	wantFields, wantErr := framework.DecodePrivate[fly.Object](wantPrivate)
	if !reflect.DeepEqual(gotFields.Clone(), wantFields.Clone()) || gotErr != nil || wantErr != nil {
		s.t.Errorf("the fast %s has the private state %s, and the framework's has %s", what, gotPrivate, wantPrivate)
	}
}

func TestFastPathAnswersAsTheFrameworkDoes(t *testing.T) {
	acctest.BothAnswers(t, func(t *testing.T, options emulator.Options) {
		var fastReads, fastPlans int
		seeds := sample.Of(t, []uint64{0, 1, 2, 3})
		for _, seed := range seeds {
			t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) {
				env := acctest.Emulated(t, options)
				w := env.InProcess()
				w.NewProvider = func() (tfprotov6.ProviderServer, func()) {
					server, closeServer := env.NewProvider()
					plain := provider.New("test")
					plain.Timing, plain.Getenv = env.Timing, func(name string) string { return env.Variables[name] }
					plainServer := providerserver.NewProtocol6(plain)()
					schemas, err := plainServer.GetProviderSchema(t.Context(), &tfprotov6.GetProviderSchemaRequest{})
					env.Must(err)
					return comparingServer{server, plainServer, t, schemas.ResourceSchemas["fly_machine"].ValueType(), &fastReads, &fastPlans},
						func() { closeServer(); plain.Close() }
				}
				planAfterRandomChanges(t, env, w, rand.New(rand.NewPCG(seed, 0)))
			})
		}
		if min(fastReads, fastPlans) < 5*len(seeds) {
			t.Errorf("only %d refreshes and %d plans took the fast path, which proves little", fastReads, fastPlans)
		}
	})
}

// planAfterRandomChanges creates machines, and plans after each of several changes to them or to their configuration.
func planAfterRandomChanges(t *testing.T, env *acctest.Env, w *acctest.InProcess, random *rand.Rand) {
	const count = 6
	optional := []string{
		`env = { A = "1" }`, `metadata = { team = "a" }`, `memory = 512`, `desired_state = "started"`, `rollout = { group = "g" }`,
		`checks = { up = { type = "tcp", port = 80 } }`, `services = [{ internal_port = 80 }]`, `auto_destroy = false`,
		`extra_config = jsonencode({ rootfs = { size_gb = 2 } })`, `min_secrets_version = 0`,
	}
	_, err := env.Fly.SeedApp(emulator.App{Name: env.App})
	env.Must(err)
	blocks := make([]string, count)
	configure := func(i int) {
		arguments := fmt.Sprintf("app = \"$APP\"\nname = \"m%d\"\nregion = \"ams\"\nimage = \"nginx\"\n", i)
		if i%2 == 1 {
			arguments += `mounts = [{ volume = "data", path = "/data" }]` + "\n"
		}
		for _, argument := range optional {
			if random.IntN(3) == 0 {
				arguments += argument + "\n"
			}
		}
		blocks[i] = fmt.Sprintf("resource \"fly_machine\" \"m%d\" {\n%s}\n", i, arguments)
	}
	for i := range count {
		configure(i)
		_, err := env.Fly.SeedVolume(env.App, emulator.Volume{Name: "data", Region: "ams"})
		env.Must(err)
	}
	w.Must(strings.Join(blocks, ""))

	for i := range count {
		id := w.Attr(fmt.Sprint("fly_machine.m", i), "id")
		path := "/apps/$APP/machines/" + id
		changes := []func(){
			func() { configure(i) },
			func() { env.Change(http.MethodPost, path+"/stop", "{}") },
			func() { env.Change(http.MethodDelete, path+"?force=true", "") },
			func() { env.Change(http.MethodPost, path+"/metadata/team", `{"value":"b"}`) },
			func() {
				env.Change(http.MethodPost, path+"/metadata/"+lifecycle.RoleKey, fmt.Sprintf(`{"value":%q}`, lifecycle.RoleAwaitingHealth))
			},
			func() { env.Must(env.Fly.MigrateMachine(env.App, id, "")) },
			func() { env.Must(env.Fly.SetHostUnreachable(env.App, id, true)) },
			func() { env.Must(env.Fly.HoldLease(env.App, id, "someone", time.Minute)) },
			func() {
				env.Must(env.Fly.EditMachineConfig(env.App, id, func(config map[string]json.RawMessage) { config["env"] = json.RawMessage(`{"A":"2"}`) }))
			},
			func() {
				// State from an older provider has no private state.
				object := w.State[fmt.Sprint("fly_machine.m", i)]
				object.Private = nil
				w.State[fmt.Sprint("fly_machine.m", i)] = object
			},
		}
		changes[random.IntN(len(changes))]()
		_, err := w.Plan(t.Context(), env.Config(strings.Join(blocks, "")))
		env.Must(err)
	}
}
