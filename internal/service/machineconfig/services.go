package machineconfig

import (
	"encoding/json"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework/field"
)

// The attributes of a service that rules refer to.
const (
	autostopKey  = "autostop"
	softLimitKey = "soft_limit"
	hardLimitKey = "hard_limit"
	portKey      = "port"
	startPortKey = "start_port"
	endPortKey   = "end_port"
)

func services(o owner) field.Field {
	return field.ListOf(field.NewObject("The services that Fly's proxy routes to "+o.doc("the machine", "the members")+". `[]` means no services.", field.Fields{
		"protocol":      field.String("`tcp` or `udp`. Default `tcp`.", field.OneOf("tcp", "udp")).SentDefault(types.StringValue("tcp")),
		"internal_port": port("The port on which the process listens.").Required(),
		"ports":         ports(),
		"checks":        serviceChecks(o),
		"concurrency":   concurrency(),
		"autostart":     field.Bool("Lets the proxy start a stopped machine for a request. Default `false`."),
		autostopKey:     autostop(),
		"min_machines_running": field.Int64("How many machines autostop leaves running in the app's primary region. Default 0.",
			field.AtLeast(0)),
		"force_instance_key":         field.String("A key by which Fly routes to a particular machine. Rarely needed."),
		"force_instance_description": field.String("A description of `force_instance_key`."),
	})).Unordered("internal_port")
}

func autostop() field.Field {
	return field.String("What the proxy does with an idle machine: `off`, `stop` or `suspend`. `true` means `stop` and `false` `off`. Default `off`.",
		field.OneOf("off", "stop", "suspend", "true", "false")).
		Satisfies(func(remote, wanted types.String) bool { return autostopMode(remote) == autostopMode(wanted) }).
		WithConversions(func(value types.String) any { return autostopMode(value) }, func(remote any) types.String {
			if remote == nil || remote == "" {
				return types.StringNull()
			}
			return types.StringValue(autostopMode(types.StringValue(fmt.Sprint(remote))))
		})
}

func autostopMode(value types.String) string {
	switch text := value.ValueString(); text {
	case "true":
		return "stop"
	case "false", "":
		return "off"
	default:
		return text
	}
}

// HasAutostop reports whether the proxy may stop the machine.
func HasAutostop(values Values) bool {
	for _, service := range framework.ElementsOf[types.Object](framework.Attribute[types.List](values, servicesAttribute)) {
		if autostopMode(framework.Attribute[types.String](service.Attributes(), autostopKey)) != "off" {
			return true
		}
	}
	return false
}

func concurrency() field.Field {
	return field.NewObject("The load at which the proxy prefers other machines.", field.Fields{
		"type": field.String("What is counted: `connections` or `requests`. Default `connections`.",
			field.OneOf("connections", "requests")).Default(types.StringValue("connections")),
		softLimitKey: field.Int64("Above this load, the proxy prefers or starts other machines. Default 20.", field.AtLeast(1)).Default(types.Int64Value(20)),
		hardLimitKey: field.Int64("At this load, the proxy sends a machine no more traffic. Default: no limit.", field.AtLeast(0)),
	}, func(limits types.Object) string {
		soft, hard := number(limits, softLimitKey), number(limits, hardLimitKey)
		if hard > 0 && soft > hard {
			return fmt.Sprintf("has a soft_limit of %d, which must not be above its hard_limit of %d", soft, hard)
		}
		return ""
	})
}

func ports() field.Field {
	return field.ListOf(field.NewObject("The public ports. Each has a `port`, or a `start_port` and an `end_port`.", field.Fields{
		portKey:      port("The port."),
		startPortKey: port("The first port of a range."),
		endPortKey:   port("The last port of a range."),
		"handlers": field.StringList("What the proxy does with a connection, in order: any of `tls`, `http`, `pg_tls`, `proxy_proto`, `edge_http` and `tcp`. Default: passes it on as it is.",
			field.OneOf("tls", "http", "pg_tls", "proxy_proto", "edge_http", "tcp")),
		"force_https": field.Bool("Redirects HTTP to HTTPS. Default `false`.").Computed(),
		"tls_options": field.NewObject("Options of the `tls` handler.", field.Fields{
			"alpn":                field.StringList("The protocols to offer, such as `h2` and `http/1.1`."),
			"versions":            field.StringList("The TLS versions to allow, such as `TLSv1.3`."),
			"default_self_signed": field.Bool("Serves a self-signed certificate when none matches. Default `false`."),
		}),
		"http_options": httpOptions(),
		"proxy_proto_options": field.NewObject("Options of the `proxy_proto` handler.", field.Fields{
			"version": field.String("`v1` or `v2`. Default `v1`.", field.OneOf("v1", "v2")).Default(types.StringValue("v1")),
		}),
	}, portOrRange))
}

func portOrRange(entry types.Object) string {
	single, start, end := has(entry, portKey), has(entry, startPortKey), has(entry, endPortKey)
	switch {
	case hasUnknown(entry, portKey, startPortKey, endPortKey):
	case single == (start || end) || start != end:
		return "needs either port, or both start_port and end_port"
	case number(entry, startPortKey) > number(entry, endPortKey):
		return "has a start_port above its end_port"
	}
	return ""
}

func httpOptions() field.Field {
	return field.NewObject("Options of the `http` handler.", field.Fields{
		"compress":             field.Bool("Compresses responses. Default: Fly's choice.").KeepsZero(),
		"h2_backend":           field.Bool("Connects to the process with HTTP/2 without TLS. Default `false`."),
		"idle_timeout":         field.Int64("Seconds for which a connection may be idle. Default: Fly's choice.", field.AtLeast(0)).KeepsZero(),
		"headers_read_timeout": field.Int64("Seconds in which a request's headers must arrive. Default: Fly's choice.", field.AtLeast(0)).KeepsZero(),
		"response": field.NewObject("Changes to responses.", field.Fields{
			"headers":  responseHeaders(),
			"pristine": field.Bool("Adds none of Fly's own headers. Default `false`."),
		}),
		"replay_cache": field.ListOf(field.NewObject("Rules for caching `fly-replay` responses.", field.Fields{
			"path_prefix":  field.String("The paths that the rule covers.", field.NotEmpty).Required(),
			"ttl_seconds":  field.Int64("How many seconds a response is cached.", field.AtLeast(0)),
			"type":         field.String("What identifies a session: `cookie` or `header`.", field.OneOf("cookie", "header")),
			"name":         field.String("The name of that cookie or header."),
			"allow_bypass": field.Bool("Lets a client skip the cache. Default `false`."),
		})),
	})
}

// responseHeaders maps to JSON values of several types, which a Terraform map cannot hold.
func responseHeaders() field.Field {
	plain := field.StringMap("Headers to set. `false` removes a header, and `jsonencode([...])` gives it several values.")
	return plain.WithConversions(func(headers types.Map) any {
		object := map[string]any{}
		for name, text := range framework.ToStringMap(headers) {
			object[name] = headerValue(text)
		}
		return object
	}, func(remote any) types.Map {
		headers, _ := plain.FromAPI(remote).(types.Map)
		return headers
	})
}

func headerValue(text string) any {
	if text == "false" {
		return false
	}
	// Treat the text as a list only if encoding that list produces the same text.
	var several []any
	if json.Unmarshal([]byte(text), &several) == nil && len(several) > 0 && jsonText(several) == text {
		return several
	}
	return text
}
