package scenario

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
)

func dedicatedIPScenario() Scenario {
	return Scenario{
		Name: "dedicated_ip", Type: "fly_ip",
		Identity: []Argument{app, {"type", `"v4"`, `"v6"`}, region},
		Objects:  ipObjects, Outside: releaseIP,
		Endings: map[string][]Ending{"rename": {Refused}},
		Lives:   ipLives,
	}
}

func ipLives(*testing.T) []Life {
	ips := func(public string) string {
		return InApp("fly_ip", "public", "type = %q", public) + InApp("fly_ip", "flycast", `type = "private_v6"`)
	}
	return []Life{
		{Name: "ips", Phases: []Phase{{"create", ips("v4")}, {"refresh", ips("v4")}, {"replace", ips("v6")}, {"destroy", ""}}},
	}
}

func sharedIPScenario() Scenario {
	return Scenario{
		Name: "shared_ip", Type: "fly_ip", Unique: []string{"app"},
		Identity: []Argument{app, {"type", `"shared_v4"`, `"v4"`}},
		Objects:  ipObjects, Outside: releaseIP,
		Endings: map[string][]Ending{"create_before_destroy": {Failed}},
	}
}

func egressScenario() Scenario {
	return Scenario{
		Name: "egress", Type: "fly_egress_ip", Identity: []Argument{app, region},
		Objects: func(a Attributes) []Object {
			return []Object{{Key: Key("ip", a.App, a.V4)}, {Key: Key("ip", a.App, a.V6)}}
		},
		Outside: func(env *acctest.Env, a Attributes) {
			releaseIP(env, Attributes{Address: a.V4})
			releaseIP(env, Attributes{Address: a.V6})
		},
		Endings: map[string][]Ending{"rename": {Refused}},
		Lives:   egressLives,
	}
}

func egressLives(*testing.T) []Life {
	egress := InApp("fly_egress_ip", "out", `region = "ams"`)
	return underBothAnswers([]Life{
		{Name: "egress", Phases: []Phase{{"create", egress}, {"destroy", ""}}},
	})
}

func certScenario() Scenario {
	return Scenario{
		Name: "cert", Type: "fly_cert", Unique: []string{"hostname"},
		Identity: []Argument{app, hostname},
		Objects:  func(a Attributes) []Object { return []Object{{Key: Key("certificate", a.App, a.Hostname)}} },
		Outside:  deleteCertificate,
		Endings:  map[string][]Ending{"create_before_destroy": {Failed}},
		Lives:    certLives,
	}
}

func certLives(t *testing.T) []Life {
	cert := func(hostname, rest string) string {
		return InApp("fly_cert", "www", "hostname = %q\n%s", hostname, rest)
	}
	validated := cert("a.example.com", "") + InApp("fly_cert_validation", "www", "hostname = fly_cert.www.hostname")
	return []Life{
		{Name: "validation", Options: Options(), Phases: []Phase{{"create", validated}, {"refresh", validated}}},
		{Name: "certificate", Phases: []Phase{
			{"create", cert("a.example.com", "")}, {"refresh", cert("a.example.com", "")},
			{"upload", cert("a.example.com", keyPair(t, "a.example.com"))}, {"renew", cert("a.example.com", keyPair(t, "a.example.com"))},
			{"back-to-fly", cert("a.example.com", "")}, {"replace", cert("b.example.com", "")}, {"destroy", ""},
		}},
	}
}

func certValidationScenario() Scenario {
	return Scenario{
		Name: "cert_validation", Type: "fly_cert_validation",
		Identity: []Argument{app, hostname},
		Body:     "depends_on = [fly_cert.one, fly_cert.two, fly_cert.b]\ntimeouts { create = \"10s\" }",
		Around: Block("fly_cert", "one", inApp, "hostname = "+hostname.Value) + Block("fly_cert", "two", inApp, "hostname = "+hostname.Other) +
			Block("fly_cert", "b", "app = "+app.Other, "hostname = "+hostname.Value),
		Objects: func(a Attributes) []Object {
			return []Object{{Key: Key("certificate", a.App, a.Hostname), OnlyRefersTo: true}}
		},
		Outside: deleteCertificate,
		Endings: map[string][]Ending{"no_refresh": {Failed, Applied}, "late_plan": {Failed, Applied}},
	}
}

func peerScenario() Scenario {
	return Scenario{
		Name: "peer", Type: "fly_wireguard_peer", Unique: []string{"name", "public_key"},
		Identity: []Argument{
			name, region, {"org", `"personal"`, `"acme"`}, {"network", `"default"`, `"tenant"`},
			{"public_key", `"AQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQE="`, `"AgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgI="`},
		},
		Objects: func(a Attributes) []Object { return []Object{{Key: Key("peer", a.Org, a.Name), Value: a.PublicKey}} },
		Outside: func(env *acctest.Env, a Attributes) { env.Must(env.Fly.RemovePeer(a.Org, a.Name)) },
		Endings: map[string][]Ending{"create_before_destroy": {Failed}},
	}
}

func ipObjects(a Attributes) []Object { return []Object{{Key: Key("ip", a.App, a.Address)}} }

func releaseIP(env *acctest.Env, a Attributes) {
	env.Change(http.MethodDelete, "/apps/$APP/ip_assignments/"+a.Address, "")
}

func deleteCertificate(env *acctest.Env, a Attributes) {
	env.Change(http.MethodDelete, "/apps/$APP/certificates/"+a.Hostname, "")
}

// keyPair returns the arguments of a fly_cert for a new self-signed certificate.
func keyPair(t *testing.T, hostname string) string {
	fullchain, key := acctest.SelfSignedCertificate(t, hostname, 1)
	return fmt.Sprintf("fullchain = %q\nprivate_key = %q", fullchain, key)
}
