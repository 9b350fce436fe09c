package machineconfig

import (
	"context"
	"maps"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
)

// Layout combines a resource's own attributes, which are in the struct Own, with the machine config's attributes.
type Layout[Own any] struct {
	*Set
	own                schema.Schema
	whole              schema.Schema
	ownType, wholeType tftypes.Object
}

// NewLayout adds a config's attributes to a resource's own schema.
func NewLayout[Own any](own schema.Schema, set *Set) *Layout[Own] {
	whole := own
	whole.Attributes = set.Attributes()
	maps.Copy(whole.Attributes, own.Attributes)
	ctx := context.Background()
	ownType, _ := own.Type().TerraformType(ctx).(tftypes.Object) // A schema's type is always an object.
	wholeType, _ := whole.Type().TerraformType(ctx).(tftypes.Object)
	return &Layout[Own]{Set: set, own: own, whole: whole, ownType: ownType, wholeType: wholeType}
}

// Schema returns the resource's whole schema.
func (l *Layout[Own]) Schema() schema.Schema { return l.whole }

// Type returns the type of the resource's whole value.
func (l *Layout[Own]) Type() tftypes.Type { return l.wholeType }

// Split decodes a configuration, plan or state into its two parts. If raw is null, so is every attribute.
func (l *Layout[Own]) Split(ctx context.Context, raw tftypes.Value, diags *diag.Diagnostics) (Own, Values) {
	var attributes map[string]tftypes.Value
	framework.Failed(diags, "decode the resource", raw.As(&attributes))
	values := l.Nulls()
	for name, null := range values {
		if attribute, ok := attributes[name]; ok && !attribute.IsNull() {
			value, err := null.Type(ctx).ValueFromTerraform(ctx, attribute)
			if !framework.Failed(diags, "decode "+name, err) {
				values[name] = value
			}
		}
	}
	ownAttributes := make(map[string]tftypes.Value, len(l.ownType.AttributeTypes))
	for name, attributeType := range l.ownType.AttributeTypes {
		attribute, ok := attributes[name]
		if !ok {
			attribute = tftypes.NewValue(attributeType, nil)
		}
		ownAttributes[name] = attribute
	}
	own := framework.Decode[Own](ctx, tfsdk.State{Schema: l.own, Raw: tftypes.NewValue(l.ownType, ownAttributes)}, diags)
	return own, values
}

// Blank returns the resource's own attributes, all null.
func (l *Layout[Own]) Blank(ctx context.Context, diags *diag.Diagnostics) Own {
	own, _ := l.Split(ctx, tftypes.NewValue(l.wholeType, nil), diags)
	return own
}

// Join is the reverse of Split. It leaves target alone if it fails.
func (l *Layout[Own]) Join(ctx context.Context, own Own, values Values, target *tftypes.Value, diags *diag.Diagnostics) {
	state := tfsdk.State{Schema: l.own}
	setDiags := state.Set(ctx, own)
	diags.Append(setDiags...)
	var attributes map[string]tftypes.Value
	if setDiags.HasError() || framework.Failed(diags, "encode the resource", state.Raw.As(&attributes)) {
		return
	}
	for name, value := range values {
		var err error
		if value.IsNull() {
			attributes[name] = tftypes.NewValue(l.wholeType.AttributeTypes[name], nil)
		} else if attributes[name], err = value.ToTerraformValue(ctx); framework.Failed(diags, "encode "+name, err) {
			return
		}
	}
	*target = tftypes.NewValue(l.wholeType, attributes)
}
