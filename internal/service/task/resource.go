package task

import (
	"context"
	"regexp"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

type model struct {
	arguments
	Name        types.String   `tfsdk:"name"`
	Triggers    types.Map      `tfsdk:"triggers"`
	MachineID   types.String   `tfsdk:"machine_id"`
	ImageDigest types.String   `tfsdk:"image_digest"`
	Timeouts    timeouts.Value `tfsdk:"timeouts"`
}

func (m model) describe() string {
	return "the task " + m.Name.ValueString() + " of the app " + m.App.ValueString()
}

func (m model) uniqueName() string {
	if !framework.IsSet(m.App) || !framework.IsSet(m.Name) {
		return ""
	}
	return m.describe()
}

// privateState is the resource's private state.
type privateState struct {
	// Left is the ID of a machine that the last refresh found. An interrupted apply has left it.
	Left string `json:"left,omitempty"`
}

func (m model) named() deploy.Task {
	task := m.task(framework.ToStringMap(m.Triggers))
	task.Name = m.Name.ValueString()
	return task
}

// isSameAs reports whether a task whose arguments are all known has run already, as prior.
func (m model) isSameAs(prior model) bool {
	return m.App.Equal(prior.App) && m.Name.Equal(prior.Name) && m.named().Inputs == prior.named().Inputs
}

type taskResource struct{ service.Resource }

var (
	_ resource.ResourceWithConfigure  = (*taskResource)(nil)
	_ resource.ResourceWithModifyPlan = (*taskResource)(nil)
)

// NewResource is fly_task.
func NewResource() resource.Resource {
	return &taskResource{service.Resource{TypeName: "fly_task", Advisor: advice}}
}

func (*taskResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = schema.Schema{
		Version: framework.SchemaVersion,
		MarkdownDescription: "One command, such as a backfill, that runs to its end in a temporary machine. The machine has the image, variables, files and secrets " +
			"that a process group has then, and no services or volume. Anything but a clean exit fails the apply, and the next apply tries again. " +
			"Once it has succeeded, it runs again only when an argument changes, and never for a release. There is nothing to import.",
		Blocks: framework.TimeoutsBlock(ctx, defaultTimeout),
		Attributes: map[string]schema.Attribute{
			"app": schema.StringAttribute{MarkdownDescription: appDoc, Required: true, Validators: framework.NotEmpty(), PlanModifiers: framework.RequiresReplace()},
			"name": schema.StringAttribute{
				MarkdownDescription: "Tells it from the app's other tasks. An apply finds by this name what an interrupted one has left running.",
				Required:            true, PlanModifiers: framework.RequiresReplace(),
				Validators: []validator.String{stringvalidator.RegexMatches(regexp.MustCompile(`^[\w.-]{1,63}$`), "must be up to 63 letters, digits, underscores, dots and dashes")},
			},
			"command":       schema.ListAttribute{MarkdownDescription: commandDoc, Required: true, ElementType: types.StringType, Validators: commandValidators()},
			"process_group": schema.StringAttribute{MarkdownDescription: groupDoc, Optional: true, Validators: framework.NotEmpty()},
			"image":         schema.StringAttribute{MarkdownDescription: imageDoc, Optional: true, Validators: framework.NotEmpty()},
			"env":           schema.MapAttribute{MarkdownDescription: envDoc, Optional: true, ElementType: types.StringType, Validators: envValidators()},
			"region":        schema.StringAttribute{MarkdownDescription: regionDoc, Optional: true, Validators: regionValidators()},
			"size":          schema.StringAttribute{MarkdownDescription: sizeDoc, Optional: true, Validators: sizeValidators()},
			"triggers":      schema.MapAttribute{MarkdownDescription: "Any values whose change runs it again.", Optional: true, ElementType: types.StringType},
			"machine_id":    schema.StringAttribute{MarkdownDescription: "The machine in which it succeeded, for `fly logs -i`. It has been destroyed.", Computed: true},
			"image_digest":  schema.StringAttribute{MarkdownDescription: "The digest of the image in which it succeeded.", Computed: true},
		},
	}
}

func (r *taskResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	diags := &resp.Diagnostics
	service.RefuseRenameOf(ctx, &r.Resource, req, diags, model.uniqueName)
	if req.Plan.Raw.IsNull() {
		return
	}
	planned := framework.Decode[model](ctx, req.Plan, diags)
	var prior model
	if !req.State.Raw.IsNull() {
		prior = framework.Decode[model](ctx, req.State, diags)
	}
	if diags.HasError() {
		return
	}
	r.refuseTwin(ctx, req, resp, planned, prior)
	planned.MachineID, planned.ImageDigest = prior.MachineID, prior.ImageDigest
	if !req.Config.Raw.IsFullyKnown() || !planned.isSameAs(prior) {
		planned.MachineID, planned.ImageDigest = types.StringUnknown(), types.StringUnknown()
		planned.check(ctx, r.Plans, diags)
	} else if left := framework.GetPrivate[privateState](ctx, req.Private, diags).Left; left != "" {
		// Only a value that may change makes Terraform call Update.
		planned.MachineID = types.StringUnknown()
		diags.AddWarning("An interrupted run of the task will be ended", "The machine "+left+" is left from an edit of "+planned.describe()+
			" that has been reverted. The apply stops and destroys it, and does not run the task.")
	}
	diags.Append(resp.Plan.Set(ctx, planned)...)
}

// refuseTwin refuses two resources with one name, each of which would take the other's machine for its own.
func (r *taskResource) refuseTwin(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse, planned, prior model) {
	// Terraform plans a replacement twice, and the second time with no state.
	counted, _ := framework.Predecessor[string](ctx, req, &resp.Diagnostics)
	if !prior.App.IsNull() {
		framework.NotePredecessor(ctx, resp, planned.describe())
	}
	if planned.uniqueName() != "" && counted != planned.describe() && r.Plans.IsSecond("task", planned.describe()) {
		resp.Diagnostics.AddAttributeError(path.Root("name"), "Two tasks have one name", "Another fly_task is "+planned.describe()+" too. Give each a name of its own.")
	}
}

func (r *taskResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	diags := &resp.Diagnostics
	planned := framework.Decode[model](ctx, req.Plan, diags)
	if !diags.HasError() && r.run(ctx, &planned, framework.Create.Timeout(planned.Timeouts, defaultTimeout), diags) {
		diags.Append(resp.State.Set(ctx, planned)...)
	}
}

// Read looks for a machine that an interrupted apply has left. A task that has run leaves nothing, and stays in state whatever Fly says.
func (r *taskResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	diags := &resp.Diagnostics
	state := framework.Decode[model](ctx, req.State, diags)
	if diags.HasError() {
		return
	}
	ctx, cancel := framework.Read.WithTimeout(ctx, state.Timeouts)
	defer cancel()
	left, err := r.Deployer.MachineLeftBy(ctx, state.named())
	if !r.ReadFailed(ctx, resp, state.describe(), fly.IgnoreGone(err)) {
		framework.SetPrivate(ctx, resp.Private, privateState{Left: left}, diags)
	}
}

// Update keeps the prior state after a failure, so that the next plan runs the task again.
func (r *taskResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	diags := &resp.Diagnostics
	prior, planned := framework.Decode[model](ctx, req.State, diags), framework.Decode[model](ctx, req.Plan, diags)
	if diags.HasError() {
		return
	}
	planned.MachineID, planned.ImageDigest = prior.MachineID, prior.ImageDigest
	timeout := framework.Update.Timeout(planned.Timeouts, defaultTimeout)
	if !planned.isSameAs(prior) {
		r.run(ctx, &planned, timeout, diags)
	} else if left := framework.GetPrivate[privateState](ctx, req.Private, diags).Left; left != "" {
		bounded, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		_, err := r.Machines.Destroy(bounded, planned.App.ValueString(), left)
		r.Failed(diags, "end the interrupted run of "+planned.describe(), err)
	}
	if !diags.HasError() {
		diags.Append(resp.State.Set(ctx, planned)...)
		framework.SetPrivate(ctx, resp.Private, privateState{}, diags)
	}
}

// What an apply notes of a task, for the Delete of a predecessor with the same name.
const (
	hasRun     = "has run a task"
	tookResult = "has taken the result of a task from a destroyed machine"
)

// run runs the task, fills in the computed attributes, and reports whether that worked.
func (r *taskResource) run(ctx context.Context, planned *model, timeout time.Duration, diags *diag.Diagnostics) bool {
	result, notes, err := run(ctx, r.Dependencies, planned.named(), timeout, diags)
	if result.WasDone {
		r.Plans.Note(tookResult, planned.describe(), planned.named().Inputs)
	} else {
		r.Plans.Note(hasRun, planned.describe())
	}
	planned.MachineID, planned.ImageDigest = types.StringValue(result.MachineID), framework.StringOrNull(result.ImageDigest)
	return !r.Failed(diags, "run "+planned.describe(), err, notes...)
}

func (r *taskResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	diags := &resp.Diagnostics
	state := framework.Decode[model](ctx, req.State, diags)
	if diags.HasError() {
		return
	}
	task := state.named()
	switch {
	case r.Plans.Count(hasRun, state.describe()) > 0:
		// With create_before_destroy the successor comes first. Its machine has outdated this one's.
	case r.Plans.Count(tookResult, state.describe(), task.Inputs) > 0:
		// A successor with the same arguments cannot tell this one's success from that of a killed run, so it has not run yet.
		task.Repeats = true
		_, notes, err := run(ctx, r.Dependencies, task, framework.Create.Timeout(state.Timeouts, defaultTimeout), diags)
		r.Failed(diags, "run "+state.describe(), err, append(notes, "To try again, replace the task again.")...)
	default:
		bounded, cancel := context.WithTimeout(ctx, framework.Delete.Timeout(state.Timeouts, defaultTimeout))
		defer cancel()
		r.Failed(diags, "destroy "+state.describe(), r.Deployer.ForgetTask(bounded, task))
	}
}
