package field

import (
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
)

// Rule validates a known value. It returns a description of the problem, or "" if the value is valid.
type Rule[V attr.Value] func(V) string

// Leaf is a field with no attributes of its own. Fly omits zero values, so
// null, absent and zero all mean the leaf's default.
type Leaf[V attr.Value] struct {
	doc                string
	required, computed bool
	null, unknown      V
	zero, fallback     V
	sendsFallback      bool
	readOnly           bool
	keepsZero          bool
	rules              []Rule[V]

	attribute func(Leaf[V]) schema.Attribute
	encode    func(V) any
	decode    func(any) V
	// satisfies reports whether Fly's value is equivalent to the wanted one. If it is nil, they must be equal.
	satisfies func(remote, wanted V) bool
}

// Required makes the attribute required.
func (l Leaf[V]) Required() Leaf[V] {
	l.required = true
	return l
}

// Computed lets state hold a value that the configuration omits. Older providers stored the zero value
// for an omitted attribute, and a plan keeps that zero value.
func (l Leaf[V]) Computed() Leaf[V] {
	l.computed = true
	return l
}

// ReadOnly marks a leaf that Fly fills in. Its value is never sent, and never shows as drift.
func (l Leaf[V]) ReadOnly() Leaf[V] {
	l.computed, l.readOnly = true, true
	return l
}

// Default sets the value that Fly assumes when the key is absent.
func (l Leaf[V]) Default(value V) Leaf[V] {
	l.fallback = value
	return l
}

// SentDefault sets a default that the provider sends, because Fly does not apply it.
func (l Leaf[V]) SentDefault(value V) Leaf[V] {
	l.fallback, l.sendsFallback = value, true
	return l
}

// KeepsZero marks a leaf for which an explicit zero differs from an omitted value. Fly chooses the
// default of such a leaf, and stores an explicit zero.
func (l Leaf[V]) KeepsZero() Leaf[V] {
	l.keepsZero = true
	return l
}

// Satisfies sets the comparison to use in place of equality, for values that can be written in several ways.
func (l Leaf[V]) Satisfies(test func(remote, wanted V) bool) Leaf[V] {
	l.satisfies = test
	return l
}

// WithConversions replaces the conversions, for JSON that is not of the attribute's type.
func (l Leaf[V]) WithConversions(encode func(V) any, decode func(any) V) Leaf[V] {
	l.encode, l.decode = encode, decode
	return l
}

func (l Leaf[V]) Attribute() schema.Attribute { return l.attribute(l) }
func (l Leaf[V]) Null() attr.Value            { return l.null }
func (l Leaf[V]) Owns([]string) bool          { return true }

func (l Leaf[V]) ToAPI(value attr.Value, live any) any {
	switch {
	case l.readOnly:
		return live
	case framework.IsSet(value):
		return l.encode(value.(V))
	case l.sendsFallback:
		return l.encode(l.fallback)
	}
	return nil
}

func (l Leaf[V]) FromAPI(remote any) attr.Value {
	if l.readOnly {
		return l.null
	}
	return l.decode(remote)
}

func (l Leaf[V]) Refresh(prior attr.Value, remote any) attr.Value {
	now := l.decode(remote)
	if prior.IsUnknown() || l.keepsZero && prior.IsNull() {
		return now
	}
	have, want := l.orDefault(now), l.orDefault(prior.(V))
	if l.readOnly || have.Equal(want) || l.satisfies != nil && l.satisfies(have, want) {
		return prior
	}
	return now
}

func (l Leaf[V]) orDefault(value V) V {
	if value.IsNull() || value.Equal(l.zero) {
		return l.fallback
	}
	return value
}

func (l Leaf[V]) Plan(config, prior attr.Value) attr.Value {
	switch {
	case !l.computed || !config.IsNull():
		return config
	case prior == nil && l.readOnly:
		return l.unknown
	case prior != nil && (l.readOnly || prior.Equal(l.zero)):
		return prior
	}
	return config
}

func (l Leaf[V]) Check(value attr.Value, at path.Path, diags *diag.Diagnostics) {
	if value.IsNull() && l.required {
		Refuse(diags, at, "is required")
	}
	if value.IsNull() || !framework.IsWhollyKnown(value) {
		return
	}
	for _, rule := range l.rules {
		if problem := rule(value.(V)); problem != "" {
			Refuse(diags, at, problem)
			return
		}
	}
}
