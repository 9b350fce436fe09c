package machineconfig

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework/field"
)

const maxExtraDepth = 32

var (
	extraLimit = field.Limit{Megabytes: 1, Advice: "put large content in the image"}
	filesLimit = field.Limit{Megabytes: 4, Entries: 1000, Advice: "put large files in the image or on a volume"}
	envLimit   = field.Limit{Megabytes: 2, Entries: 5000, Advice: "put large values in files or in the image"}
)

// withinLimits refuses values that are too large to process quickly, unless state has them already.
func withinLimits(config, prior Values, diags *diag.Diagnostics) bool {
	var refusals diag.Diagnostics
	for name, limit := range map[string]field.Limit{extraConfigAttribute: extraLimit, filesAttribute: filesLimit, envAttribute: envLimit, metadataAttribute: envLimit} {
		if !config[name].Equal(prior[name]) {
			limit.Check(config[name], path.Root(name), &refusals)
		}
	}
	if extra := config.ExtraConfig(); !refusals.HasError() && !extra.Equal(prior.ExtraConfig()) && isNestedDeeperThan(extra.ValueString(), maxExtraDepth) {
		field.Refuse(&refusals, path.Root(extraConfigAttribute), fmt.Sprintf("is nested more than %d levels deep, which is the provider's limit", maxExtraDepth))
	}
	diags.Append(refusals...)
	return !refusals.HasError()
}

func isNestedDeeperThan(text string, limit int) bool {
	decoder := json.NewDecoder(strings.NewReader(text))
	for depth := 0; depth <= limit; {
		switch token, err := decoder.Token(); {
		case err != nil:
			return false
		case token == json.Delim('{') || token == json.Delim('['):
			depth++
		case token == json.Delim('}') || token == json.Delim(']'):
			depth--
		}
	}
	return true
}

// RefuseOversized applies the limits to the protocol's request for a plan. The framework's
// time grows with the square of a list's length, and it spends that before it calls ModifyPlan.
func (l *Layout[Own]) RefuseOversized(ctx context.Context, req *tfprotov6.PlanResourceChangeRequest) (refusals []*tfprotov6.Diagnostic) {
	const smallConfig = 32 << 10
	if req.Config == nil || req.PriorState == nil || len(req.Config.MsgPack) < smallConfig {
		return nil
	}
	config, configErr := req.Config.Unmarshal(l.wholeType)
	prior, priorErr := req.PriorState.Unmarshal(l.wholeType)
	if configErr != nil || priorErr != nil {
		return nil // The framework reports it.
	}
	var ignored, diags diag.Diagnostics
	_, configValues := l.Split(ctx, config, &ignored)
	_, priorValues := l.Split(ctx, prior, &ignored)
	withinLimits(configValues, priorValues, &diags)
	for _, refusal := range diags {
		converted := &tfprotov6.Diagnostic{Severity: tfprotov6.DiagnosticSeverityError, Summary: refusal.Summary(), Detail: refusal.Detail()}
		if located, ok := refusal.(diag.DiagnosticWithPath); ok {
			converted.Attribute = tftypes.NewAttributePath().WithAttributeName(located.Path().String())
		}
		refusals = append(refusals, converted)
	}
	return refusals
}
