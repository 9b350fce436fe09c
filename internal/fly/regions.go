package fly

import (
	"context"
	"net/http"
	"slices"
	"strings"
)

// Region is a place where Fly has hosts.
type Region struct {
	Code             string  `json:"code"`
	Name             string  `json:"name"`
	Latitude         float64 `json:"latitude"`
	Longitude        float64 `json:"longitude"`
	GatewayAvailable bool    `json:"gateway_available"`
	RequiresPaidPlan bool    `json:"requires_paid_plan"`
	Deprecated       bool    `json:"deprecated"`
	HasPostgres      bool    `json:"mpg_available"`
}

// Regions are all regions, and the code of the one nearest to the caller.
type Regions struct {
	// Fly may or may not capitalise these keys. The decoder accepts both.
	Regions []Region `json:"regions"`
	Nearest string   `json:"nearest"`
}

func (r Regions) valid() bool { return len(r.Regions) > 0 }

// ListRegions lists Fly's regions.
func (c *Client) ListRegions(ctx context.Context) (regions Regions, err error) {
	err = c.do(ctx, call{api: c.machinesAPI, method: http.MethodGet, route: "/platform/regions", read: into(&regions)})
	return regions, err
}

// RegionAliases returns the names that stand for several regions.
func RegionAliases() []string { return []string{"any", "apac", "eu", "na", "sa", "us", "usa"} }

// RegionListHasAlias reports whether a region, or a priority list of regions, holds an alias.
func RegionListHasAlias(regions string) bool {
	return slices.ContainsFunc(RegionAliases(), func(alias string) bool { return RegionListHas(regions, alias) })
}

// RegionListMayCover reports whether a region, or a priority list, names a code or holds an alias. Only Fly knows which regions an alias covers.
func RegionListMayCover(regions, code string) bool {
	return RegionListHas(regions, code) || RegionListHasAlias(regions)
}

// RegionListHas reports whether a region, or a priority list such as "iad,dfw", names a code.
func RegionListHas(regions, code string) bool {
	return slices.ContainsFunc(strings.Split(regions, ","), func(region string) bool { return strings.TrimSpace(region) == code })
}
