package service

import (
	"regexp"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/mapvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// RegionAttribute returns a required argument that holds one region's code.
func RegionAttribute(description string, modifiers ...planmodifier.String) schema.StringAttribute {
	return schema.StringAttribute{MarkdownDescription: description, Required: true, Validators: oneRegion(), PlanModifiers: modifiers}
}

// oneRegion refuses an alias too. Fly reports a concrete region, which could never match one.
func oneRegion() []validator.String {
	return []validator.String{
		stringvalidator.RegexMatches(regexp.MustCompile(`^[a-z0-9]+$`), `must be one region's code, such as "ams"`),
		stringvalidator.NoneOf(fly.RegionAliases()...),
	}
}

// RegionCounts returns the validators of a map that holds a number of machines for each region.
func RegionCounts() []validator.Map {
	return []validator.Map{
		mapvalidator.NoNullValues(), mapvalidator.ValueInt64sAre(int64validator.Between(0, 10000)),
		mapvalidator.KeysAre(oneRegion()...),
	}
}
