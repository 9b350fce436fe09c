package machineconfig

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"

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
