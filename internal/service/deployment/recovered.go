package deployment

import (
	"context"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/appconfig"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework/field"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/fleet"
)

// From an import until the first apply that enforces a file, each refresh recovers config from the running app.
// So Terraform can generate a configuration, and under ignore_changes the file follows what fly deploy ships.

// hasRecoveredConfig reports whether the text has come from a running app. It is then TOML, whatever config_format says.
func (m model) hasRecoveredConfig() bool { return appconfig.HasRecoveredHeader(m.Config.ValueString()) }

func (m model) format() appconfig.Format {
	if m.hasRecoveredConfig() {
		return appconfig.TOML
	}
	return appconfig.Format(m.ConfigFormat.ValueString())
}

// followsApp reports whether a refresh is to recover config.
func (m model) followsApp(state fleet.State) bool {
	return state.Record.IsImported() && (m.Config.IsNull() || m.hasRecoveredConfig())
}

// resolveGeneratedConfig is for a configuration that Terraform has generated from a text with the note.
// That works as ignore_changes does, whatever has been recovered since. An edit would be lost in this way, and is refused.
func (m *model) resolveGeneratedConfig(prior model, diags *diag.Diagnostics) {
	text, hasNote := strings.CutSuffix(strings.ReplaceAll(m.Config.ValueString(), "\r\n", "\n"), driftNote)
	switch {
	case !hasNote || !m.hasRecoveredConfig() || m.Config.Equal(prior.Config):
	case appconfig.IsAsRecovered(text) && prior.hasRecoveredConfig():
		m.Config = prior.Config
	default:
		field.Refuse(diags, path.Root("config"), fmt.Sprintf("ends with the comment %q, and such a text is not deployed. "+
			"To deploy it, remove that comment, and supply any file that it names", strings.TrimSpace(driftNote)))
	}
}

// recoverConfig sets config. If that fails, the machines are left as they are until a plan has a file.
func (r *deploymentResource) recoverConfig(ctx context.Context, m *model, observed deploy.Observed) {
	app, members := m.App.ValueString(), deploy.MembersAmong(observed.Machines)
	running := appconfig.Running{App: app, Groups: members.Configs(), Volumes: observed.Volumes}
	var recovered appconfig.Recovered
	var err error
	if running.Definition, err = r.Client.DeployedDefinition(fly.Optional(ctx), app); err == nil {
		recovered, err = appconfig.Recover(running)
	}
	seesAll := len(running.Groups) == len(members) && !recovered.HasUnfinishedDeploy
	switch isWhole := seesAll && len(recovered.Differences)+len(recovered.EmptyGroups)+len(recovered.Files) == 0; {
	case err != nil && m.Config.IsNull():
	case err != nil:
		m.Config = types.StringValue(m.text() + driftNote)
	case isWhole && !m.hasDriftNote():
		m.Config = types.StringValue(recovered.Text)
	default:
		// A deploy of the text would change the app, or needs files that only the user has. The note keeps a plan from enforcing it.
		// It then stays, so that under ignore_changes a later fly deploy leaves the plan empty.
		m.Config = types.StringValue(recovered.Text + driftNote)
	}
}
