package machineconfig

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	lifecycle "github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
)

// A group's members can differ from state and from one another, so its deploys compare and write their configs field by field.
// A field is one attribute, except that the size is one, and that so is each key that others may write beside.

// part is one field as some values have it.
type part struct {
	// attribute is the one that the field comes from.
	attribute string
	hash      string
	write     func(live fly.Config)
	clear     func(live fly.Config)
}

// parts returns the fields that values set.
func (s *Set) parts(values Values) map[fly.Field]part {
	parts := map[fly.Field]part{}
	for _, section := range s.sections() {
		section.addParts(parts, values)
	}
	return parts
}

// hashJSON returns the hash of a value that goes to Fly as the JSON that toAPI returns.
func hashJSON(value attr.Value, toAPI func() any) string {
	if !framework.IsWhollyKnown(value) {
		return fly.UnknownHash
	}
	if json := toAPI(); !isEmptyJSON(json) {
		return fly.Hash(json)
	}
	return ""
}

func (p attributeSection) addParts(parts map[fly.Field]part, values Values) {
	value := values[p.name]
	if value.IsNull() {
		return
	}
	setTo := func(value attr.Value) func(fly.Config) {
		return func(live fly.Config) {
			live.JSON().Set(p.field.ToAPI(value, live.JSON().Get(p.jsonPath...)), p.jsonPath...)
		}
	}
	hash := hashJSON(value, func() any { return p.field.ToAPI(value, nil) })
	parts[fly.Field(p.name)] = part{attribute: p.name, hash: hash, write: setTo(value), clear: setTo(p.field.Null())}
}

// addParts records only that there is an image. A deploy has its own rules for which one.
func (s imageSection) addParts(parts map[fly.Field]part, values Values) {
	if !values.Image().IsNull() {
		parts[ImageAttribute] = part{attribute: s.name, hash: "set", write: func(fly.Config) {}, clear: func(live fly.Config) { delete(live, "image") }}
	}
}

func (sizeSection) addParts(parts map[fly.Field]part, values Values) {
	if values[cpusAttribute].IsNull() {
		return
	}
	hash := fly.Hash(sizeOf(values))
	if values[cpuTypeAttribute].IsUnknown() || values[cpusAttribute].IsUnknown() || values[memoryAttribute].IsUnknown() {
		hash = fly.UnknownHash
	}
	write := func(live fly.Config) { live.SetSize(sizeOf(values)) }
	parts[fly.GuestField] = part{attribute: sizeAttributes, hash: hash, write: write, clear: func(fly.Config) {}}
}

// addParts adds a field for each key that is managed only if it is set, and one for all other keys.
func (m sharedMap) addParts(parts map[fly.Field]part, values Values) {
	value := framework.Attribute[types.Map](values, m.name)
	if value.IsUnknown() {
		parts[fly.Field(m.name+".*")] = part{attribute: m.name, hash: fly.UnknownHash}
	}
	rest, restIsKnown := map[string]string{}, true
	for key, element := range value.Elements() {
		text, _ := element.(types.String)
		switch {
		case text.IsNull() || key == fly.StandbyVariable:
		case m.leftAlone(key):
			parts[fly.Field(m.name+"."+key)] = m.keyPart(key, text)
		default:
			rest[key], restIsKnown = text.ValueString(), restIsKnown && !text.IsUnknown()
		}
	}
	if !framework.IsSet(value) || m.name == metadataAttribute {
		return
	}
	whole := part{attribute: m.name, write: m.replaceRest(rest), clear: m.replaceRest(nil)}
	if !restIsKnown {
		whole.hash = fly.UnknownHash
	} else if len(rest) > 0 {
		whole.hash = fly.Hash(rest)
	}
	parts[fly.Field(m.name)] = whole
}

func (m sharedMap) keyPart(key string, text types.String) part {
	hash := fly.Hash(text.ValueString())
	if text.IsUnknown() {
		hash = fly.UnknownHash
	}
	return part{
		attribute: m.name, hash: hash,
		write: func(live fly.Config) { live.JSON().Set(text.ValueString(), m.name, key) },
		clear: func(live fly.Config) { removeLeaf(live.JSON(), []string{m.name, key}) },
	}
}

func (m sharedMap) replaceRest(rest map[string]string) func(fly.Config) {
	return func(live fly.Config) {
		for key := range live.JSON().Object(m.name) {
			if !m.leftAlone(key) {
				removeLeaf(live.JSON(), []string{m.name, key})
			}
		}
		for key, text := range rest {
			live.JSON().Set(text, m.name, key)
		}
	}
}

func (extraSection) addParts(parts map[fly.Field]part, values Values) {
	if values.ExtraConfig().IsUnknown() {
		parts[extraConfigAttribute] = part{attribute: extraConfigAttribute, hash: fly.UnknownHash}
	}
	extra := parseExtra(values)
	for jsonPath, value := range leaves(extra) {
		withoutNulls(value)
		parts[leafField(jsonPath)] = part{
			attribute: extraConfigAttribute,
			hash:      hashJSON(values.ExtraConfig(), func() any { return value }),
			write:     func(live fly.Config) { live.JSON().Set(extra.Clone().Get(jsonPath...), jsonPath...) },
			clear:     func(live fly.Config) { removeLeaf(live.JSON(), jsonPath) },
		}
	}
}

func leafField(jsonPath []string) fly.Field {
	return fly.Field(extraConfigAttribute + "." + strings.Join(jsonPath, "."))
}

// Edit is the change of a group's config from one set of values to another. It is safe for concurrent use.
type Edit struct {
	set            *Set
	prior, planned Values
	was, is        map[fly.Field]part
	managed        []string
}

// NewEdit returns the change from prior to planned. managed is the result of Managed for the configuration.
func (s *Set) NewEdit(prior, planned Values, managed []string) Edit {
	return Edit{set: s, prior: prior, planned: planned, was: s.parts(prior), is: s.parts(planned), managed: managed}
}

// Enforced returns the fields that the configuration sets.
func (e Edit) Enforced() fly.Fingerprint {
	enforced := fly.Fingerprint{}
	for field, part := range e.is {
		if e.isEnforced(part) {
			enforced[field] = part.hash
		}
	}
	return enforced
}

func (e Edit) isEnforced(p part) bool {
	return !isComputed(p.attribute) || slices.Contains(e.managed, p.attribute)
}

// Cleared returns the fields that the configuration has ceased to set.
func (e Edit) Cleared() (cleared []fly.Field) {
	for field, part := range e.was {
		planned, isAttribute := e.planned[part.attribute]
		if _, stays := e.is[field]; !stays && isAttribute && !planned.IsUnknown() {
			cleared = append(cleared, field)
		}
	}
	slices.Sort(cleared)
	return cleared
}

// Clearable returns the fields that need no note for a revert, because state has their former values. After an import, a revert may omit any.
func (e Edit) Clearable(isImported bool) (fields []fly.Field) {
	for field, part := range e.was {
		// The contents of files are too large for a note.
		if !isComputed(part.attribute) && !isImported || part.attribute == filesAttribute {
			fields = append(fields, field)
		}
	}
	return fields
}

// Respelled returns the former and the new hash of each field whose value is written in another way, and means the same.
func (e Edit) Respelled() (from, to fly.Fingerprint) {
	unchanged := map[string]bool{}
	for _, section := range e.set.sections() {
		isUnchanged := !section.changed(e.prior, e.planned)
		for name := range section.fields() {
			unchanged[name] = isUnchanged
		}
	}
	from, to = fly.Fingerprint{}, fly.Fingerprint{}
	for field, part := range e.is {
		if was, existed := e.was[field]; existed && unchanged[part.attribute] && was.hash != part.hash {
			from[field], to[field] = was.hash, part.hash
		}
	}
	return from, to
}

// Fingerprint returns every field of a live config. One that is equivalent to the planned value has that value's hash.
func (e Edit) Fingerprint(live fly.Config) fly.Fingerprint {
	parts := e.set.parts(e.set.FromAPI(live))
	for key, text := range live.Metadata() {
		if !lifecycle.IsOwnMetadata(key) {
			parts[fly.Field(metadataAttribute+"."+key)] = part{hash: fly.Hash(text)}
		}
	}
	refreshed := e.set.Refresh(e.planned, live)
	if live.Image() == "" {
		refreshed.SetImage(types.StringNull())
	}
	maps.Copy(parts, e.set.parts(refreshed))
	// A refresh accepts more in a list than extra_config has, and so would not notice that the edit removes something.
	for jsonPath, value := range leaves(parseExtra(e.planned)) {
		field, current := leafField(jsonPath), live.JSON().Get(jsonPath...)
		if was, existed := e.was[field]; existed && was.hash != e.is[field].hash && !sameJSON(value, current) {
			parts[field] = part{hash: fly.Hash(current)}
		}
	}
	fingerprint := fly.Fingerprint{}
	for field, part := range parts {
		if part.hash != "" {
			fingerprint[field] = part.hash
		}
	}
	return fingerprint
}

// Omitted returns the parts of a live config that the values do not describe, and its size.
func (e Edit) Omitted(live fly.Config) fly.Config {
	config := live.Clone()
	for _, parts := range []map[fly.Field]part{e.was, e.is} {
		for _, part := range parts {
			part.clear(config)
		}
	}
	return config
}

// Write gives a config the planned value of some fields, and the image if the values have one.
func (e Edit) Write(config fly.Config, fields []fly.Field, image string) {
	for _, field := range fields {
		if part, isSet := e.is[field]; isSet {
			part.write(config)
		} else if part, wasSet := e.was[field]; wasSet {
			part.clear(config)
		}
	}
	if len(fields) > 0 {
		// Writing an attribute such as restart can remove the object that extra_config adds to.
		e.set.extra.restore(config, e.planned)
	}
	if !e.planned.Image().IsNull() {
		config.SetImage(image)
	}
}

// New returns the config of a machine that copies no other. omitted is the result of Omitted, or nil.
func (e Edit) New(omitted fly.Config, image string) fly.Config {
	config := omitted.Clone()
	fields := slices.Sorted(maps.Keys(e.is))
	if omitted["guest"] != nil && !e.isEnforced(e.is[fly.GuestField]) {
		fields = slices.DeleteFunc(fields, func(field fly.Field) bool { return field == fly.GuestField })
	}
	e.Write(config, fields, image)
	return config
}
