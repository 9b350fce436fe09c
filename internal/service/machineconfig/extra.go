package machineconfig

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework/field"
)

// extraSection is extra_config: JSON for everything that has no attribute of its own. Each value in it
// that is not an object is managed separately, by its path.
type extraSection struct {
	// typedName returns the attribute that owns a path, or "".
	typedName func(jsonPath []string) string
}

func (extraSection) fields() field.Fields {
	return field.Fields{extraConfigAttribute: field.String("A JSON object, best written with `jsonencode`, for the parts of Fly's machine config that have no attribute here: " +
		"`containers`, `processes`, `rootfs`, `guest.max_memory_mb`, and whatever Fly adds. Objects are merged key by key, arrays are replaced whole, " +
		"and only the keys that are set are managed. It must not set anything that has an attribute of its own. " +
		fmt.Sprintf("%s It may be nested %d levels deep.", extraLimit, maxExtraDepth))}
}

func (extraSection) owns([]string) bool { return false }
func (extraSection) plan(_, _ Values)   {}

// parseExtra parses extra_config. It returns nil if the value is null, unknown or invalid.
func parseExtra(values Values) fly.Object {
	var extra fly.Object
	if text := values.ExtraConfig(); !framework.IsSet(text) || json.Unmarshal([]byte(text.ValueString()), &extra) != nil {
		return nil
	}
	return extra
}

func (e extraSection) check(planned, prior Values, diags *diag.Diagnostics) {
	text, at := planned.ExtraConfig(), path.Root(extraConfigAttribute)
	if !framework.IsSet(text) || text.Equal(prior[extraConfigAttribute]) {
		return
	}
	extra := parseExtra(planned)
	if extra == nil {
		field.Refuse(diags, at, `must be a JSON object, such as jsonencode({ rootfs = { size_gb = 10 } })`)
		return
	}
	var repeated []string
	for jsonPath := range leaves(extra) {
		if name := e.typedName(jsonPath); name != "" && !slices.Contains(repeated, name) {
			repeated = append(repeated, name)
			field.Refuse(diags, at, fmt.Sprintf("sets %s, which has its own attribute; use %s", strings.Join(jsonPath, "."), name))
		} else if name == "" && (jsonPath[0] == "mounts" || jsonPath[0] == "standbys") {
			field.Refuse(diags, at, fmt.Sprintf("sets %s, which only a fly_machine can have", jsonPath[0]))
		}
	}
	if len(repeated) == 0 {
		for _, warning := range unknownKeyWarnings(extra) {
			diags.AddAttributeWarning(at, "Unknown key in extra_config", warning)
		}
	}
}

func (extraSection) changed(prior, planned Values) bool {
	if planned[extraConfigAttribute].IsUnknown() {
		return true
	}
	if planned[extraConfigAttribute].Equal(prior[extraConfigAttribute]) {
		return false
	}
	was, want := parseExtra(prior), parseExtra(planned)
	for jsonPath := range leaves(want) {
		// Even an empty value is a change from no key, since it clears whatever is there.
		if !hasLeaf(was, jsonPath) {
			return true
		}
	}
	return !sameJSON(map[string]any(was), map[string]any(want))
}

// write also runs when extra_config is unchanged, since clearing an attribute
// such as restart removes the object that extra_config adds to.
func (extraSection) write(live fly.Config, prior, planned Values) {
	was, want := parseExtra(prior), parseExtra(planned)
	for jsonPath := range leaves(was) {
		if !hasLeaf(want, jsonPath) && !isEmptyJSON(live.JSON().Get(jsonPath...)) {
			removeLeaf(live.JSON(), jsonPath)
		}
	}
	for jsonPath, value := range leaves(want) {
		current := live.JSON().Get(jsonPath...)
		unchanged := hasLeaf(was, jsonPath) && sameJSON(was.Get(jsonPath...), value)
		if unchanged && current != nil || sameJSON(value, current) {
			continue
		}
		live.JSON().Set(withoutNulls(value), jsonPath...)
	}
}

// restore puts back the values that a live config lacks.
func (e extraSection) restore(live fly.Config, values Values) { e.write(live, values, values) }

func (extraSection) refresh(values Values, live fly.Config) {
	was := parseExtra(values)
	now, drifted := was.Clone(), false
	for jsonPath, value := range leaves(was) {
		if current := live.JSON().Get(jsonPath...); !satisfiesJSON(current, value, "") {
			now.Set(current, jsonPath...)
			drifted = true
		}
	}
	if drifted {
		values[extraConfigAttribute] = types.StringValue(jsonText(now))
	}
}

func (e extraSection) fromAPI(values Values, live fly.Config) {
	rest := fly.Object{}
	for jsonPath, value := range leaves(live) {
		if e.typedName(jsonPath) == "" && !isEmptyJSON(value) {
			rest.Set(value, jsonPath...)
		}
	}
	if len(rest) > 0 {
		values[extraConfigAttribute] = types.StringValue(jsonText(rest))
	}
}
