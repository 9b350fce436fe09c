// Package probes asks Fly.io the questions that the emulator has a switch for, and checks the facts that a
// deploy's safety rests on. Its experiments send plain requests, so they share no assumption with the provider's client.
package probes

import "slices"

// Probe is one question, and the experiment that answers it.
type Probe struct {
	// Switch is the field of emulator.Quirks that gives the other answer. It is empty for a fact that is taken as known.
	Switch   string
	Question string
	// Default is the emulator's answer, and Other is its answer with the switch on.
	Default, Other string
	// Billed is set if it creates Postgres, Redis, a bucket, a builder or a dedicated address.
	Billed bool

	run func(*lab) string
}

// A series is probes that run in order, in an app of their own. Later ones use what earlier ones have left.
type series struct {
	name   string
	probes []Probe
}

func allSeries() []series {
	return []series{
		{"app", appProbes()}, {"config", configProbes()}, {"life", lifeProbes()}, {"power", powerProbes()}, {"health", healthProbes()}, {"exit", exitProbes()},
		{"lease", leaseProbes()}, {"proxy", proxyProbes()}, {"jobs", jobProbes()},
		{"secrets", secretProbes()}, {"network", networkProbes()}, {"volume", volumeProbes()}, {"create", createProbes()},
		{"platform", platformProbes()}, {"policy", policyProbes()}, {"token", tokenProbes()}, {"release", releaseProbes()},
		{"builder", billed(builderProbes())}, {"postgres", billed(postgresProbes())}, {"addons", billed(addOnProbes())},
	}
}

func billed(probes []Probe) []Probe {
	for i := range probes {
		probes[i].Billed = true
	}
	return probes
}

// All returns every probe.
func All() (probes []Probe) {
	for _, each := range allSeries() {
		probes = slices.Concat(probes, each.probes)
	}
	return probes
}

func ask(name, question, usual, other string, run func(*lab) string) Probe {
	return Probe{Switch: name, Question: question, Default: usual, Other: other, run: run}
}

// whether is a question that the emulator answers with "no", and with "yes" if the switch is on.
func whether(name, question string, run func(*lab) bool) Probe {
	return ask(name, question, "no", "yes", func(l *lab) string { return yesOrNo(run(l)) })
}

func fact(question, answer string, run func(*lab) string) Probe {
	return ask("", question, answer, answer, run)
}

func yesOrNo(answer bool) string {
	if answer {
		return "yes"
	}
	return "no"
}

// Unprovoked holds the switches that have no probe, each with the reason.
var Unprovoked = map[string]string{ //nolint:gosec // G101: these are reasons.
	"ReresolveTag":                 "It needs a tag that moves between two images that boot",
	"UnreachableShowsConfig":       "It needs a host that has failed, and the provider trusts no config from such a host",
	"RetryAfter":                   "It needs a flood of requests, which could slow the organization's other work",
	"RateLimitMachinesOnly":        "It needs a flood of requests, which could slow the organization's other work",
	"ConfiguredBeforeIssued":       "It needs DNS records in a domain of yours",
	"SmallGraphQLPages":            "It needs an organization with many objects, and the provider follows pages of any size",
	"PersonalNeedsUserToken":       "It depends on the kind of token, and the provider falls back on the list of organizations",
	"DeployTokenKeepsPeers":        "It adds a peer to the organization's private network",
	"APIOnDefaultNetworkOnly":      "It adds a peer to the organization's private network",
	"ReadOnlyTokenSeesNoPasswords": "It needs a read-only token, which Fly's API cannot make",
	"AddOnTermsEnforced":           "An agreement cannot be withdrawn, and the API does not show a token whether there is one",
}
