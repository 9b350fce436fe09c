package service

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// CheckRegion looks for a region, or each one of a priority list, in Fly's list. One that is missing or
// retired is an error if the plan destroys something before it uses the region, and otherwise a warning.
func (p *Plans) CheckRegion(ctx context.Context, at path.Path, regions string, destroysFirst bool, diags *diag.Diagnostics) {
	for code := range strings.SplitSeq(regions, ",") {
		if code = strings.TrimSpace(code); code == "" || code == fly.GlobalRegion || fly.RegionListHasAlias(code) {
			continue
		}
		reportRegion(at, p.regionProblem(ctx, code), destroysFirst, diags)
	}
}

// CheckPostgresRegion is CheckRegion for a Managed Postgres cluster, which only some regions offer.
func (p *Plans) CheckPostgresRegion(ctx context.Context, at path.Path, code string, destroysFirst bool, diags *diag.Diagnostics) {
	all, _ := lookUp(ctx, p, &p.regions, p.client.ListRegions) // Without the list, the apply decides.
	var offered []string
	for _, region := range all.Regions {
		if region.HasPostgres {
			offered = append(offered, region.Code)
		}
	}
	if code != "" && len(offered) > 0 && !slices.Contains(offered, code) {
		reportRegion(at, fmt.Sprintf("Fly does not list Managed Postgres in %q. Use one of %s.", code, strings.Join(offered, ", ")), destroysFirst, diags)
	}
}

func reportRegion(at path.Path, problem string, destroysFirst bool, diags *diag.Diagnostics) {
	const summary = "Fly does not offer this region"
	switch {
	case problem == "":
	case destroysFirst:
		diags.AddAttributeError(at, summary, problem+" The apply would destroy the resource, and then fail to create it.")
	default:
		diags.AddAttributeWarning(at, summary, problem)
	}
}

func (p *Plans) regionProblem(ctx context.Context, code string) string {
	all, err := lookUp(ctx, p, &p.regions, p.client.ListRegions)
	var usable []string
	for _, region := range all.Regions {
		if !region.Deprecated {
			usable = append(usable, region.Code)
		}
	}
	if err != nil || len(usable) == 0 || slices.Contains(usable, code) {
		return ""
	}
	slices.Sort(usable)
	if slices.ContainsFunc(all.Regions, func(region fly.Region) bool { return region.Code == code }) {
		return fmt.Sprintf("Fly has retired the region %q, and creates nothing new there. Use one of %s.", code, strings.Join(usable, ", "))
	}
	return fmt.Sprintf("Fly does not list the region %q.%s Its regions are %s.", code, fly.DidYouMean(code, usable), strings.Join(usable, ", "))
}
