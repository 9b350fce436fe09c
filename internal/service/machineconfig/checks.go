package machineconfig

import (
	"time"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework/field"
)

func waitsForChecksDoc(o owner) string {
	return o.doc("An apply waits for them to pass, unless `wait_for` says otherwise.", "A deploy waits for them to pass on each member that it boots.")
}

func machineChecks(o owner) field.Field {
	fields := checkFields(field.Duration)
	fields["port"] = port("The port to check.").Required()
	fields["kind"] = field.String("`informational`, or `readiness` to keep traffic away while it fails. Default `informational`.",
		field.OneOf("informational", "readiness")).Default(types.StringValue("informational"))
	return field.MapOf(field.NewObject("Health checks by name. "+waitsForChecksDoc(o), fields))
}

func serviceChecks(o owner) field.Field {
	fields := checkFields(clampedDuration)
	fields["port"] = port("The port to check. Default: the service's `internal_port`.")
	return field.ListOf(field.NewObject("Health checks. The proxy sends no traffic to a machine while one of them fails. "+waitsForChecksDoc(o)+
		" Fly may clamp their durations to between `1s` and `1m`.", fields)).Unordered("type")
}

// clampedDuration also accepts the value that Fly clamps a service check's duration to.
func clampedDuration(doc string, rules ...field.Rule[types.String]) field.Leaf[types.String] {
	return field.Duration(doc, rules...).Satisfies(func(remote, wanted types.String) bool {
		have, want := field.DurationOf(remote), field.DurationOf(wanted)
		return have == want || want != 0 && have == min(max(want, time.Second), time.Minute)
	})
}

func checkFields(duration func(string, ...field.Rule[types.String]) field.Leaf[types.String]) field.Fields {
	return field.Fields{
		"type":            field.String("`tcp` or `http`.", field.OneOf("tcp", "http")).Required(),
		"interval":        duration("The time between checks, at least `2s`. Default: Fly's choice.", field.DurationBetween(2*time.Second, 0)),
		"timeout":         duration("How long one check may take, at most `1m`. Default: Fly's choice.", field.DurationBetween(0, time.Minute)),
		"grace_period":    duration("How long after a start the first check waits. Default: Fly's choice.", field.DurationBetween(0, 0)).KeepsZero(),
		"method":          field.String("The method of an `http` check. Default `GET`."),
		"path":            field.String("The path of an `http` check. Default `/`."),
		"protocol":        field.String("`http` or `https`, for an `http` check. Default `http`.", field.OneOf("http", "https")),
		"tls_skip_verify": field.Bool("Accepts any certificate. Default `false`."),
		"tls_server_name": field.String("The name that the certificate must have."),
		"headers": field.ListOf(field.NewObject("Headers of an `http` check.", field.Fields{
			"name":   field.String("The header's name.", field.NotEmpty).Required(),
			"values": field.StringList("Its values."),
		})).Unordered("name"),
	}
}
