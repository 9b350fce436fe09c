package secrets

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service"
)

// flyCredential matches what opens one of Fly's services: the URL of a Redis or Postgres database, or a bucket's secret key.
// When such a value changes, the former one has usually ended, so the machines cannot wait for a later apply.
var flyCredential = regexp.MustCompile(`^rediss?://.*@fly-[^/]*\.upstash\.io\b|^postgres(ql)?://.*@[^/]*\.flympg\.net\b|^tsec_`)

// newCredentials returns the names of the credentials that a write has changed. set holds the values that it wrote.
func newCredentials(set map[string]string, prior model, before, after privateState) []string {
	formerValues := framework.ToStringMap(prior.Values)
	return slices.DeleteFunc(names(set), func(name string) bool {
		former, existed := before.Written[name]
		hasChanged := existed && former != after.Written[name] && formerValues[name] != set[name]
		return !slices.Contains(before.Undelivered, name) && (!hasChanged || !flyCredential.MatchString(set[name]))
	})
}

// warnOfNewCredentials is for the plan of an update. It can tell only by the values that state has.
func warnOfNewCredentials(prior, plan model, diags *diag.Diagnostics) {
	formerValues := framework.ToStringMap(prior.Values)
	credentials := slices.DeleteFunc(names(formerValues), func(name string) bool {
		value, isKept := plan.Values.Elements()[name]
		mayChange := plan.Values.IsUnknown() || isKept && !value.Equal(prior.Values.Elements()[name])
		return !mayChange || !flyCredential.MatchString(formerValues[name])
	})
	if len(credentials) > 0 {
		service.WarnOfDelivery(strings.Join(credentials, " or ")+" gets a new value", diags)
	}
}
