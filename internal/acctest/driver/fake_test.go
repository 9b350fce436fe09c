package driver_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringdefault"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
)

// fakeProvider has one resource type, fake_thing, and records the calls that it receives.
type fakeProvider struct {
	// schema is the schema of fake_thing. The resource's methods work only with thingSchema.
	schema schema.Schema
	// onApply runs in each create, update and delete, with a label such as
	// "delete a". It may change the new state. If it returns an error, the operation fails.
	onApply func(ctx context.Context, label string, state *thingModel) error

	mu    sync.Mutex
	calls []call
}

var _ provider.Provider = (*fakeProvider)(nil)

// call is a request that the provider received.
type call struct {
	// Operation is read, create, update or delete, or one of the last three after "plan ".
	Operation string
	// Name is the name attribute of the resource.
	Name string
	// Private lists the earlier calls that the request's private state has passed through.
	Private string
	// Values holds the states and the configuration in the request.
	Values string
}

func newFakeProvider() *fakeProvider { return &fakeProvider{schema: thingSchema()} }

func (*fakeProvider) Metadata(_ context.Context, _ provider.MetadataRequest, resp *provider.MetadataResponse) {
	resp.TypeName = "fake"
}

func (*fakeProvider) Schema(context.Context, provider.SchemaRequest, *provider.SchemaResponse) {}

func (*fakeProvider) Configure(context.Context, provider.ConfigureRequest, *provider.ConfigureResponse) {
}

func (*fakeProvider) DataSources(context.Context) []func() datasource.DataSource { return nil }

func (p *fakeProvider) Resources(context.Context) []func() resource.Resource {
	return []func() resource.Resource{func() resource.Resource { return thingResource{p} }}
}

func (p *fakeProvider) server() tfprotov6.ProviderServer {
	return recordingServer{providerserver.NewProtocol6(p)(), p}
}

func (p *fakeProvider) workspace() *driver.Workspace {
	return &driver.Workspace{NewProvider: func() (tfprotov6.ProviderServer, func()) { return p.server(), func() {} }}
}

// fail makes the operations with the given labels fail, and all others succeed.
func (p *fakeProvider) fail(labels ...string) {
	p.onApply = func(_ context.Context, label string, _ *thingModel) error {
		if slices.Contains(labels, label) {
			return fmt.Errorf("%s was told to fail", label)
		}
		return nil
	}
}

// takeCalls returns the calls received since it was last called.
func (p *fakeProvider) takeCalls() []call {
	p.mu.Lock()
	defer p.mu.Unlock()
	calls := p.calls
	p.calls = nil
	return calls
}

type thingModel struct {
	ID     types.String `tfsdk:"id"`
	Name   types.String `tfsdk:"name"`
	Zone   types.String `tfsdk:"zone"`
	Size   types.Int64  `tfsdk:"size"`
	Parent types.String `tfsdk:"parent"`
	Tags   types.Set    `tfsdk:"tags"`
	Disk   types.Object `tfsdk:"disk"`
	Labels types.Map    `tfsdk:"labels"`
	Tier   types.String `tfsdk:"tier"`
}

func thingSchema() schema.Schema {
	zone := schema.StringAttribute{Optional: true, PlanModifiers: []planmodifier.String{stringplanmodifier.RequiresReplace()}}
	return schema.Schema{Attributes: map[string]schema.Attribute{
		"id":     schema.StringAttribute{Computed: true, PlanModifiers: []planmodifier.String{stringplanmodifier.UseStateForUnknown()}},
		"name":   schema.StringAttribute{Required: true},
		"zone":   zone,
		"size":   schema.Int64Attribute{Optional: true},
		"parent": schema.StringAttribute{Optional: true},
		"tags":   schema.SetAttribute{Optional: true, ElementType: types.StringType},
		"labels": schema.MapAttribute{Optional: true, ElementType: types.StringType},
		"tier":   schema.StringAttribute{Optional: true, Computed: true, Default: stringdefault.StaticString("free")},
		"disk": schema.SingleNestedAttribute{Optional: true, Attributes: map[string]schema.Attribute{
			"zone": zone,
			"size": schema.Int64Attribute{Optional: true},
		}},
	}}
}

// thingResource exists only in state. Each method appends its name to the
// private state, so that a later request shows where its private state came from.
type thingResource struct{ provider *fakeProvider }

var _ resource.ResourceWithModifyPlan = thingResource{}

func (thingResource) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = "fake_thing"
}

func (r thingResource) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = r.provider.schema
}

func (thingResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if req.State.Raw.IsNull() {
		resp.Diagnostics.AddWarning("A new thing", "It is empty.")
	}
	appendHistory(ctx, resp.Private, "plan", &resp.Diagnostics)
}

func (thingResource) Read(ctx context.Context, _ resource.ReadRequest, resp *resource.ReadResponse) {
	appendHistory(ctx, resp.Private, "read", &resp.Diagnostics)
}

func (r thingResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	var state thingModel
	resp.Diagnostics.Append(req.Plan.Get(ctx, &state)...)
	state.ID = types.StringValue(state.Name.ValueString() + "@" + state.Zone.ValueString())
	r.apply(ctx, "create", &state, resp.Private, &resp.Diagnostics)
	if resp.Diagnostics.HasError() && strings.HasSuffix(state.Name.ValueString(), "_refused") {
		// This create fails before anything exists.
		return
	}
	resp.Diagnostics.Append(resp.State.Set(ctx, state)...)
}

func (r thingResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	var state thingModel
	resp.Diagnostics.Append(req.Plan.Get(ctx, &state)...)
	r.apply(ctx, "update", &state, resp.Private, &resp.Diagnostics)
	resp.Diagnostics.Append(resp.State.Set(ctx, state)...)
}

func (r thingResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	var state thingModel
	resp.Diagnostics.Append(req.State.Get(ctx, &state)...)
	r.apply(ctx, "delete", &state, resp.Private, &resp.Diagnostics)
}

func (r thingResource) apply(ctx context.Context, operation string, state *thingModel, private privateState, diags *diag.Diagnostics) {
	appendHistory(ctx, private, operation, diags)
	if r.provider.onApply == nil {
		return
	}
	if err := r.provider.onApply(ctx, operation+" "+state.Name.ValueString(), state); err != nil {
		diags.AddError(err.Error(), "")
	}
}

type privateState interface {
	GetKey(ctx context.Context, key string) ([]byte, diag.Diagnostics)
	SetKey(ctx context.Context, key string, value []byte) diag.Diagnostics
}

func appendHistory(ctx context.Context, private privateState, operation string, diags *diag.Diagnostics) {
	quoted, getDiags := private.GetKey(ctx, "history")
	diags.Append(getDiags...)
	history := strings.TrimSpace(strings.Trim(string(quoted), `"`) + " " + operation)
	diags.Append(private.SetKey(ctx, "history", fmt.Appendf(nil, "%q", history))...)
}

// recordingServer records requests as they arrive, because the framework hides
// parts of them, such as the private state of a create.
type recordingServer struct {
	tfprotov6.ProviderServer
	provider *fakeProvider
}

func (s recordingServer) ReadResource(ctx context.Context, req *tfprotov6.ReadResourceRequest) (*tfprotov6.ReadResourceResponse, error) {
	if err := s.record(ctx, "read", req.Private, req.CurrentState); err != nil {
		return nil, err
	}
	return s.ProviderServer.ReadResource(ctx, req)
}

func (s recordingServer) PlanResourceChange(ctx context.Context, req *tfprotov6.PlanResourceChangeRequest) (*tfprotov6.PlanResourceChangeResponse, error) {
	operation := "plan " + operationOf(req.PriorState, req.ProposedNewState)
	if err := s.record(ctx, operation, req.PriorPrivate, req.PriorState, req.Config, req.ProposedNewState); err != nil {
		return nil, err
	}
	return s.ProviderServer.PlanResourceChange(ctx, req)
}

func (s recordingServer) ApplyResourceChange(ctx context.Context, req *tfprotov6.ApplyResourceChangeRequest) (*tfprotov6.ApplyResourceChangeResponse, error) {
	operation := operationOf(req.PriorState, req.PlannedState)
	if err := s.record(ctx, operation, req.PlannedPrivate, req.PriorState, req.Config, req.PlannedState); err != nil {
		return nil, err
	}
	return s.ProviderServer.ApplyResourceChange(ctx, req)
}

func operationOf(before, after *tfprotov6.DynamicValue) string {
	if null, _ := before.IsNull(); null {
		return "create"
	}
	if null, _ := after.IsNull(); null {
		return "delete"
	}
	return "update"
}

func (s recordingServer) record(ctx context.Context, operation string, private []byte, values ...*tfprotov6.DynamicValue) error {
	received := call{Operation: operation}
	if len(private) > 0 {
		var keys map[string][]byte
		if err := json.Unmarshal(private, &keys); err != nil {
			return err
		}
		received.Private = strings.Trim(string(keys["history"]), `"`)
	}
	valueType := s.provider.schema.Type().TerraformType(ctx)
	for _, encoded := range values {
		value, err := encoded.Unmarshal(valueType)
		if err != nil {
			return err
		}
		var attributes map[string]tftypes.Value
		if err := value.As(&attributes); err != nil {
			return err
		}
		received.Values += fmt.Sprintln(attributes)
		if name, ok := attributes["name"]; ok {
			if err := name.As(&received.Name); err != nil {
				return err
			}
		}
	}
	s.provider.mu.Lock()
	defer s.provider.mu.Unlock()
	s.provider.calls = append(s.provider.calls, received)
	return nil
}

// thing returns a fake_thing block whose name attribute is its name in the configuration.
func thing(name string, arguments ...string) string {
	return fmt.Sprintf("resource \"fake_thing\" %q {\nname = %[1]q\n%s\n}\n", name, strings.Join(arguments, "\n"))
}

// These arguments make a fake_thing that lacked them require a replacement or an update.
const (
	newZone = `zone = "b"`
	newSize = `size = 2`
)

func parent(name string) string { return "parent = fake_thing." + name + ".id" }

func dependsOn(name string) string { return "depends_on = [fake_thing." + name + "]" }

func lifecycle(argument string) string { return "lifecycle {\n" + argument + "\n}" }

func ignoring(what string) string { return lifecycle("ignore_changes = " + what) }

var createsFirst = lifecycle("create_before_destroy = true")

func taint(w *driver.Workspace, addresses ...string) {
	for _, address := range addresses {
		object := w.State[address]
		object.Tainted = true
		w.State[address] = object
	}
}

func mustApply(t *testing.T, w *driver.Workspace, config string) driver.Result {
	t.Helper()
	result, err := w.Apply(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	return result
}
