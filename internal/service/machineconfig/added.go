package machineconfig

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	lifecycle "github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
)

// What state lacks is left alone. So if Terraform is killed after an update has set a new attribute, a revert would
// not clear it. The update therefore names such fields on the machine, and a refresh takes them into state.

// NoteAddedFields records in a config which fields planned sets and prior does not. Those that the config names
// already stay, because prior may have them only from that note.
func (s *Set) NoteAddedFields(config fly.Config, prior, planned Values) {
	was := s.parts(prior)
	var noted, added []fly.Field
	_ = json.Unmarshal([]byte(config.MetadataValue(lifecycle.AddedFieldsKey)), &noted) // There may be no note.
	for field, part := range s.parts(planned) {
		if _, wasSet := was[field]; (!wasSet || slices.Contains(noted, field)) && part.hash != "" && field != fly.GuestField {
			added = append(added, field)
		}
	}
	config.DeleteMetadata(lifecycle.AddedFieldsKey)
	if len(added) > 0 {
		slices.Sort(added)
		note, _ := json.Marshal(added) // They are strings.
		config.SetMetadata(lifecycle.AddedFieldsKey, string(note))
	}
}

// WithAddedFields returns values with the fields that a live config's note names, and managed with their attributes.
func (s *Set) WithAddedFields(values Values, managed []string, live fly.Config) (Values, []string) {
	var added []fly.Field
	if json.Unmarshal([]byte(live.MetadataValue(lifecycle.AddedFieldsKey)), &added) != nil {
		return values, managed
	}
	known := s.parts(values)
	added = slices.DeleteFunc(added, func(field fly.Field) bool { return known[field].attribute != "" })
	if len(added) == 0 {
		return values, managed
	}

	values, imported := maps.Clone(values), s.FromAPI(live)
	for _, field := range added {
		if name := string(field); imported[name] != nil {
			values[name], managed = imported[name], append(slices.Clip(managed), name)
		}
	}
	for _, name := range []string{envAttribute, metadataAttribute} {
		for key, text := range live.JSON().StringMap(name) {
			if slices.Contains(added, fly.Field(name+"."+key)) {
				texts := framework.ToStringMap(framework.Attribute[types.Map](values, name))
				texts[key] = text
				values[name] = framework.StringMap(texts)
			}
		}
	}
	for jsonPath, value := range leaves(live) {
		if slices.Contains(added, leafField(jsonPath)) {
			extra := parseExtra(values).Clone()
			extra.Set(value, jsonPath...)
			values[extraConfigAttribute] = types.StringValue(jsonText(extra))
		}
	}
	return values, slices.DeleteFunc(managed, func(name string) bool { return !isComputed(name) })
}
