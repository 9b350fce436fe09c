package emulator

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator/postgres"
)

// nearestRegion is reported as the nearest region to every caller. It has a gateway.
const nearestRegion = "iad"

type region struct {
	Code             string  `json:"code"`
	Name             string  `json:"name"`
	Latitude         float64 `json:"latitude"`
	Longitude        float64 `json:"longitude"`
	GeoRegion        string  `json:"geo_region"`
	GatewayAvailable bool    `json:"gateway_available"`
	RequiresPaidPlan bool    `json:"requires_paid_plan"`
	Deprecated       bool    `json:"deprecated"`
}

// regions has Fly's codes. Which of them have a gateway or need a paid plan is
// the emulator's own choice, made so that there is some of each.
func regions() []region {
	const na, sa, eu, apac, africa = "north_america", "south_america", "europe", "asia_pacific", "africa"
	return []region{
		{"ams", "Amsterdam, Netherlands", 52.37, 4.90, eu, true, false, false},
		{"arn", "Stockholm, Sweden", 59.65, 17.92, eu, true, false, false},
		{"bom", "Mumbai, India", 19.09, 72.87, apac, true, true, false},
		{"cdg", "Paris, France", 48.86, 2.35, eu, true, false, false},
		{"dfw", "Dallas, Texas (US)", 32.78, -96.80, na, true, false, false},
		{"ewr", "Secaucus, NJ (US)", 40.79, -74.06, na, false, false, false},
		{"fra", "Frankfurt, Germany", 50.11, 8.68, eu, true, false, false},
		{"gru", "Sao Paulo, Brazil", -23.55, -46.63, sa, false, false, false},
		{"iad", "Ashburn, Virginia (US)", 39.04, -77.49, na, true, false, false},
		{"jnb", "Johannesburg, South Africa", -26.20, 28.05, africa, false, false, false},
		{"lax", "Los Angeles, California (US)", 33.94, -118.41, na, true, false, false},
		{"lhr", "London, United Kingdom", 51.51, -0.13, eu, true, false, false},
		{"mad", "Madrid, Spain", 40.42, -3.70, eu, false, false, true},
		{"nrt", "Tokyo, Japan", 35.68, 139.69, apac, true, false, false},
		{"ord", "Chicago, Illinois (US)", 41.88, -87.63, na, true, false, false},
		{"sea", "Seattle, Washington (US)", 47.61, -122.33, na, false, false, true},
		{"sin", "Singapore, Singapore", 1.35, 103.82, apac, true, false, false},
		{"sjc", "San Jose, California (US)", 37.34, -121.89, na, true, false, false},
		{"syd", "Sydney, Australia", -33.87, 151.21, apac, true, false, false},
		{"yyz", "Toronto, Canada", 43.65, -79.38, na, true, false, false},
	}
}

// usableRegion returns the region with a code, or an error if it is unknown or deprecated.
func usableRegion(code string) (region, error) {
	for _, r := range regions() {
		if r.Code == code && r.Deprecated {
			return r, invalid("region %s is deprecated and cannot have new resources provisioned", code)
		}
		if r.Code == code {
			return r, nil
		}
	}
	return region{}, invalid("region %q not found", code)
}

func (r region) hasAlias(alias string) bool {
	switch alias {
	case "any":
		return true
	case "us", "usa":
		return strings.HasSuffix(r.Name, "(US)")
	case "na":
		return r.GeoRegion == "north_america"
	case "sa":
		return r.GeoRegion == "south_america"
	case "eu":
		return r.GeoRegion == "europe"
	case "apac":
		return r.GeoRegion == "asia_pacific"
	}
	return false
}

// candidateRegions expands a priority list of codes and aliases.
func candidateRegions(list string) ([]string, error) {
	var codes []string
	for entry := range strings.SplitSeq(cmp.Or(list, "any"), ",") {
		entry = strings.TrimSpace(entry)
		aliased := filter(regions(), func(r region) bool { return !r.Deprecated && r.hasAlias(entry) })
		if len(aliased) == 0 {
			if _, err := usableRegion(entry); err != nil {
				return nil, err
			}
			codes = append(codes, entry)
			continue
		}
		members := convert(aliased, func(r region) string { return r.Code })
		if slices.Contains(members, nearestRegion) {
			codes = append(codes, nearestRegion)
		}
		codes = append(codes, members...)
	}
	return codes, nil
}

// place picks the first region of a priority list that has room.
func (s *Server) place(list string) (string, error) {
	codes, err := candidateRegions(list)
	if err != nil {
		return "", err
	}
	for _, code := range codes {
		if !s.fullRegions[code] {
			return code, nil
		}
	}
	return "", noCapacity(codes[0])
}

func noCapacity(region string) error {
	return &apiError{http.StatusUnprocessableEntity, "no capacity available in " + region, "insufficient_capacity"}
}

type regionJSON struct {
	region
	HasPostgres bool `json:"mpg_available"`
}

func (s *Server) listRegions(*call) (reply, error) {
	listed := convert(regions(), func(r region) regionJSON { return regionJSON{r, slices.Contains(postgres.Regions, r.Code)} })
	if s.quirks.LowercaseRegionKeys {
		return jsonReply(http.StatusOK, struct {
			Regions []regionJSON `json:"regions"`
			Nearest string       `json:"nearest"`
		}{listed, nearestRegion}), nil
	}
	return jsonReply(http.StatusOK, struct {
		Regions []regionJSON
		Nearest string
	}{listed, nearestRegion}), nil
}
