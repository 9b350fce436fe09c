package machineconfig

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework/field"
	lifecycle "github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
)

// sharedMap is a map that flyctl and others also write to. A key that the configuration sets is always managed.
type sharedMap struct {
	attributeSection
	// leftAlone reports whether a key is left alone unless the configuration sets it.
	leftAlone func(key string) bool
	// skippedAtImport reports whether an import leaves out a key.
	skippedAtImport func(key string) bool
}

func envSection() sharedMap {
	doc := "Environment variables. They are visible to anyone who can read a machine's config, so keep secrets in `fly_secrets`. " +
		"The variables that flyctl adds (`FLY_PROCESS_GROUP`, `PRIMARY_REGION`, `FLY_STANDBY_FOR`) are left alone unless set here. " + envLimit.String()
	validNames := keyRule(func(key string) bool { return key == "" || strings.ContainsAny(key, "=\x00") }, "which cannot be the name of a variable")
	return sharedMap{attributeSection: at(envAttribute, field.StringMap(doc, validNames).Computed(), "env"), leftAlone: fly.IsFlyctlsVariable, skippedAtImport: fly.IsFlyctlsVariable}
}

func metadataSection(o owner) sharedMap {
	doc := "Labels for " + o.doc("the machine", "each member") + ". Only the keys set here are managed, and changing them does not restart any machine. " + envLimit.String()
	validKeys := keyRule(func(key string) bool { return key == "" || lifecycle.IsOwnMetadata(key) }, "which is empty or reserved for the provider's own use")
	return sharedMap{
		attributeSection: at(metadataAttribute, field.StringMap(doc, validKeys), "metadata"),
		leftAlone:        func(string) bool { return true },
		skippedAtImport: func(key string) bool {
			return lifecycle.IsOwnMetadata(key) || strings.HasPrefix(key, "fly_") || strings.HasPrefix(key, "fly-")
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
	return framework.ToStringMap(framework.Attribute[types.Map](values, m.name))
}

// manages reports whether the section manages a key of the live map.
func (m sharedMap) manages(key string, managed map[string]string) bool {
	_, set := managed[key]
	return set || !m.leftAlone(key)
}

func (m sharedMap) write(live fly.Config, prior, planned Values) {
	was, want := m.texts(prior), m.texts(planned)
	for key := range live.JSON().Object(m.jsonPath...) {
		if m.manages(key, was) {
			live.JSON().Set(nil, m.name, key)
		}
	}
	for key, text := range want {
		live.JSON().Set(text, m.name, key)
	}
	if object := live.JSON().Object(m.jsonPath...); object != nil && len(object) == 0 && len(was) > 0 {
		live.JSON().Set(nil, m.jsonPath...)
	}
}

func (m sharedMap) refresh(values Values, live fly.Config) {
	if values[m.name].IsNull() {
		return
	}
	was, now := m.texts(values), live.JSON().StringMap(m.jsonPath...)
	maps.DeleteFunc(now, func(key, _ string) bool { return !m.manages(key, was) })
	if !maps.Equal(was, now) {
		values[m.name] = framework.StringMap(now)
	}
}

func (m sharedMap) fromAPI(values Values, live fly.Config) {
	now := live.JSON().StringMap(m.jsonPath...)
	maps.DeleteFunc(now, func(key, _ string) bool { return m.skippedAtImport(key) })
	if len(now) > 0 {
		values[m.name] = framework.StringMap(now)
	}
}
