package machineconfig

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/tfconv"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/tfconv/field"
)

// sharedMap is a map that others write to as well. A key that the configuration
// sets is always ours.
type sharedMap struct {
	placed
	// spared reports a key that is left alone unless the configuration sets it.
	spared func(key string) bool
	// foreign reports a key that an import leaves out.
	foreign func(key string) bool
}

func envSection() sharedMap {
	addedByFlyctl := func(key string) bool {
		return key == "FLY_PROCESS_GROUP" || key == "PRIMARY_REGION" || key == "FLY_STANDBY_FOR"
	}
	doc := "Environment variables. They are visible to anyone who can read the machine, so keep secrets in `fly_secrets`. " +
		"The variables that flyctl adds (`FLY_PROCESS_GROUP`, `PRIMARY_REGION`, `FLY_STANDBY_FOR`) are left alone unless set here."
	validNames := keyRule(func(key string) bool { return key == "" || strings.ContainsAny(key, "=\x00") }, "which cannot be the name of a variable")
	return sharedMap{placed: at("env", field.StringMap(doc, validNames).Computed(), "env"), spared: addedByFlyctl, foreign: addedByFlyctl}
}

func metadataSection() sharedMap {
	doc := "Labels for the machine. Only the keys set here are managed, and changing them does not restart it."
	validKeys := keyRule(func(key string) bool { return key == "" || deploy.IsOwnMetadata(key) }, "which is empty or kept for the provider's own use")
	return sharedMap{
		placed: at("metadata", field.StringMap(doc, validKeys), "metadata"),
		spared: func(string) bool { return true },
		foreign: func(key string) bool {
			return deploy.IsOwnMetadata(key) || strings.HasPrefix(key, "fly_") || strings.HasPrefix(key, "fly-")
		},
	}
}

func keyRule(bad func(key string) bool, why string) field.Rule[types.Map] {
	return func(value types.Map) string {
		keys := slices.Sorted(maps.Keys(value.Elements()))
		if i := slices.IndexFunc(keys, bad); i >= 0 {
			return fmt.Sprintf("has the key %q, %s", keys[i], why)
		}
		return ""
	}
}

func (m sharedMap) texts(values Values) map[string]string {
	return tfconv.TextsByKey(values[m.name].(types.Map))
}

// isOurs reports a live key that the section answers for.
func (m sharedMap) isOurs(key string, managed map[string]string) bool {
	_, set := managed[key]
	return set || !m.spared(key)
}

func (m sharedMap) write(live fly.Config, prior, planned Values) {
	was, want := m.texts(prior), m.texts(planned)
	for key := range live.Object(m.jsonPath...) {
		if m.isOurs(key, was) {
			live.Set(nil, m.name, key)
		}
	}
	for key, text := range want {
		live.Set(text, m.name, key)
	}
	if object := live.Object(m.jsonPath...); object != nil && len(object) == 0 && len(was) > 0 {
		live.Set(nil, m.jsonPath...)
	}
}

func (m sharedMap) refresh(values Values, live fly.Config) {
	if values[m.name].IsNull() {
		return
	}
	was, now := m.texts(values), live.Strings(m.jsonPath...)
	maps.DeleteFunc(now, func(key, _ string) bool { return !m.isOurs(key, was) })
	if !maps.Equal(was, now) {
		values[m.name] = tfconv.TextMap(now)
	}
}

func (m sharedMap) adopt(values Values, live fly.Config) {
	now := live.Strings(m.jsonPath...)
	maps.DeleteFunc(now, func(key, _ string) bool { return m.foreign(key) })
	if len(now) > 0 {
		values[m.name] = tfconv.TextMap(now)
	}
}
