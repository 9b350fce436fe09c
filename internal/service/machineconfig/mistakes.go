package machineconfig

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
)

// mistake is a config that Fly accepts, and that is rarely what its author means.
type mistake struct {
	// attributes holds those that the test reads. The warning points at the first.
	attributes      []string
	isIn            func(fly.Config) bool
	summary, detail string
}

// The warnings quote no value, because the provider cannot tell whether one is sensitive.
func mistakes() []mistake {
	oneWord := func(attribute string, others ...string) mistake {
		return mistake{
			attributes: append([]string{attribute}, others...), summary: OneWordSummary, detail: OneWordAdvice(attribute),
			isIn: func(config fly.Config) bool {
				return IsOneWord(config.Command(attribute)) && !slices.ContainsFunc(others, func(other string) bool { return len(config.Command(other)) > 0 })
			},
		}
	}
	return []mistake{
		{
			attributes: []string{servicesAttribute}, isIn: fly.Config.HasPlainHTTPOn443, summary: "Port 443 has no tls handler",
			detail: `Fly's proxy would expect plain HTTP on port 443, so every HTTPS request would fail. Write handlers = ["tls", "http"].`,
		},
		{
			attributes: []string{servicesAttribute, envAttribute}, summary: "min_machines_running needs a primary region",
			isIn:   func(config fly.Config) bool { return config.KeepsMachinesRunning() && config.PrimaryRegion() == "" },
			detail: `Fly keeps machines running only in the app's primary region. Name it as flyctl does, with env = { PRIMARY_REGION = "ams" }.`,
		},
		{
			attributes: []string{servicesAttribute}, summary: "Nothing wakes the machine",
			isIn: func(config fly.Config) bool { return config.Autostops() && !config.WakesOnRequest() },
			detail: "Fly's proxy stops the machine when it is idle, and starts it again only for a service that has ports and autostart = true. " +
				"Add those, unless you start the machine yourself.",
		},
		// An entrypoint such as ["sh", "-c"] does take a whole command line.
		oneWord("cmd", EntrypointAttribute), oneWord(EntrypointAttribute), oneWord("exec"),
	}
}

// IsOneWord reports whether a command seems to be a whole command line in one element.
func IsOneWord(command []string) bool {
	return len(command) == 1 && len(strings.Fields(command[0])) > 1
}

// OneWordSummary is the title of the warning for an attribute for which IsOneWord reports true.
const OneWordSummary = "The whole command is one list element"

// OneWordAdvice is the text of that warning.
func OneWordAdvice(attribute string) string {
	return "No shell splits " + attribute + `, so Fly would look for a program with spaces in its name. Write one element for each word, ` +
		`as in ["bin/rails", "db:migrate"], or ["sh", "-c", "..."] for a shell.`
}

// warnOfMistakes warns of each mistake that the planned values have and the prior ones do not.
func (s *Set) warnOfMistakes(prior, planned Values, diags *diag.Diagnostics) {
	if planned.Equal(prior) {
		return
	}
	was, is := s.KnownConfig(prior), s.KnownConfig(planned)
	for _, m := range mistakes() {
		if planned.AreKnown(m.attributes...) && m.isIn(is) && !m.isIn(was) {
			diags.AddAttributeWarning(path.Root(m.attributes[0]), m.summary, m.detail)
		}
	}
	if extendsWithoutLimit(planned) && !extendsWithoutLimit(prior) {
		diags.AddAttributeWarning(path.Root(mountsAttribute), "The volume is never extended",
			"Fly extends a volume only if its mount has a size_gb_limit. Write the largest size that it may reach.")
	}
}

// KnownConfig is ToAPI for values from a plan. It leaves out each attribute that is not wholly known.
func (s *Set) KnownConfig(values Values) fly.Config { return s.ToAPI(values.OrElse(s.Nulls())) }

// OrElse returns the values with each one that is not wholly known taken from others.
func (v Values) OrElse(others Values) Values {
	known := maps.Clone(v)
	for name, value := range v {
		if !framework.IsWhollyKnown(value) {
			known[name] = others[name]
		}
	}
	return known
}

// AreKnown reports whether the named attributes are wholly known.
func (v Values) AreKnown(names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return !framework.IsWhollyKnown(v[name]) })
}

// OpensPorts reports whether the planned values have public ports, and the prior ones had none.
func (s *Set) OpensPorts(prior, planned Values) bool {
	return !planned[servicesAttribute].Equal(prior[servicesAttribute]) && s.KnownConfig(planned).HasPublicPorts() && !s.KnownConfig(prior).HasPublicPorts()
}

// OpensUDPPorts is OpensPorts for the ports of UDP services.
func (s *Set) OpensUDPPorts(prior, planned Values) bool {
	isChanged := !planned[servicesAttribute].Equal(prior[servicesAttribute])
	return isChanged && s.KnownConfig(planned).HasPublicUDPPorts() && !s.KnownConfig(prior).HasPublicUDPPorts()
}

// HasChecks reports whether the values have a check, or may have one that is not known yet.
func (s *Set) HasChecks(v Values) bool {
	return !v.AreKnown(servicesAttribute, checksAttribute, extraConfigAttribute) || s.KnownConfig(v).CheckCount() > 0
}
