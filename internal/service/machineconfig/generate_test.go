package machineconfig_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"pgregory.net/rapid"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// The generators make raw JSON in the shape of the HCL, which is also valid HCL.
// expected works out what Fly should then hold, without the provider's mapping.

type (
	object    = map[string]any
	generator = func(*rapid.T) any
)

func pick(values ...any) generator {
	return func(t *rapid.T) any { return rapid.SampledFrom(values).Draw(t, "value") }
}

// objectOf always sets the keys that end in "!", and leaves each other one out, null or set.
func objectOf(keys map[string]generator) generator {
	return func(t *rapid.T) any {
		made := object{}
		for _, key := range slices.Sorted(maps.Keys(keys)) {
			name, required := strings.CutSuffix(key, "!")
			if choice := rapid.IntRange(0, 4).Draw(t, name); required || choice > 1 {
				made[name] = keys[key](t)
			} else if choice == 1 {
				made[name] = nil
			}
		}
		return made
	}
}

func listOf(element generator) generator {
	return func(t *rapid.T) any {
		list := []any{}
		for range rapid.IntRange(0, 2).Draw(t, "length") {
			list = append(list, element(t))
		}
		return list
	}
}

func mapOf(element generator) generator {
	return objectOf(map[string]generator{"A": element, "b": element})
}

func either(choices ...generator) generator {
	return func(t *rapid.T) any { return choices[rapid.IntRange(0, len(choices)-1).Draw(t, "choice")](t) }
}

func with(keys, more map[string]generator) map[string]generator {
	joined := maps.Clone(keys)
	maps.Copy(joined, more)
	return joined
}

// machineConfig sets no value to a default of Fly's, so that removing one is always a change.
func machineConfig() generator {
	flag, word, text := pick(true, false), pick("one", "two"), pick("", "one", "two words", "é\n\"")
	words, port, count := listOf(word), pick(80, 8080), pick(0, 2, 30)
	check := map[string]generator{
		"type!": pick("tcp", "http"), "interval": pick("15s", "60s"), "timeout": pick("2s", "1500ms"), "grace_period": pick("0s", "5s"),
		"method": pick("", "HEAD"), "path": pick("", "/up"), "protocol": pick("https"), "tls_skip_verify": flag, "tls_server_name": text,
		"headers": listOf(objectOf(map[string]generator{"name!": word, "values": words})), "port": port,
	}
	portOptions := map[string]generator{
		"handlers": listOf(pick("tls", "http")), "force_https": flag,
		"tls_options":         objectOf(map[string]generator{"alpn": listOf(pick("h2")), "versions": listOf(pick("TLSv1.3")), "default_self_signed": flag}),
		"proxy_proto_options": objectOf(map[string]generator{"version": pick("v2")}),
		"http_options": objectOf(map[string]generator{
			"compress": flag, "h2_backend": flag, "idle_timeout": count, "headers_read_timeout": count,
			"response": objectOf(map[string]generator{"pristine": flag, "headers": mapOf(word)}),
			"replay_cache": listOf(objectOf(map[string]generator{
				"path_prefix!": pick("/", "/api"), "ttl_seconds": count, "type": pick("cookie", "header"), "name": text, "allow_bypass": flag,
			})),
		}),
	}
	file := map[string]generator{"guest_path!": pick("/a", "/b"), "mode": pick(0, 0o600)}
	return objectOf(map[string]generator{
		"image!": pick("nginx", "redis:7", "registry.fly.io/app:v1"), "cpus!": pick(1, 2), "memory!": pick(512, 1024),
		"swap_size_mb": pick(0, 512), "kernel_args": words, "cmd": words, "entrypoint": words, "exec": words,
		"env": mapOf(text), "metadata": mapOf(word), "schedule": pick("daily", "weekly"), "auto_destroy": pick(false),
		"checks": either(pick(object{}), objectOf(map[string]generator{"up!": objectOf(with(check, map[string]generator{"port!": port, "kind": pick("readiness")}))})),
		"services": listOf(objectOf(map[string]generator{
			"protocol!": pick("tcp", "udp"), "internal_port!": port, "autostart": flag, "min_machines_running": count,
			"autostop": pick(true, false, "off", "stop", "suspend"), "checks": listOf(objectOf(check)),
			"concurrency": objectOf(map[string]generator{"type": pick("requests"), "soft_limit": pick(5, 25), "hard_limit": pick(0, 50)}),
			"ports": listOf(either(
				objectOf(with(portOptions, map[string]generator{"port!": port})),
				objectOf(with(portOptions, map[string]generator{"start_port!": pick(1000), "end_port!": pick(1000, 2000)})),
			)),
		})),
		"files": listOf(either(
			objectOf(with(file, map[string]generator{"content!": pick("one", "é\n")})),
			objectOf(with(file, map[string]generator{"content_base64!": pick("/w==", "b25l")})),
			objectOf(with(file, map[string]generator{"secret_name!": pick("KEY")})),
		)),
		"restart":     objectOf(map[string]generator{"policy": pick("no", "always"), "max_retries": pick(1, 3)}),
		"stop_config": objectOf(map[string]generator{"signal": pick("SIGTERM"), "timeout": pick("90s", "2m")}),
		"metrics":     objectOf(map[string]generator{"port!": port, "path": pick("/metrics"), "https": flag}),
		"statics":     listOf(objectOf(map[string]generator{"guest_path!": pick("/srv"), "url_prefix!": pick("/", "/s"), "tigris_bucket": text, "index_document": text})),
		"dns": objectOf(map[string]generator{
			"skip_registration": flag, "nameservers": words, "searches": words, "hostname": text, "hostname_fqdn": text,
			"options":           listOf(objectOf(map[string]generator{"name!": word, "value": text})),
			"dns_forward_rules": listOf(objectOf(map[string]generator{"basename!": word, "addr!": word})),
		}),
		"extra_config": objectOf(map[string]generator{
			"rootfs": objectOf(map[string]generator{"size_gb": pick(0, 10)}), "init!": objectOf(map[string]generator{"tty": flag}),
			"processes": listOf(objectOf(map[string]generator{"user!": word, "cmd": words})),
		}),
	})
}

func encode(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

func decode(text string) (config fly.Object) {
	if err := json.Unmarshal([]byte(text), &config); err != nil {
		panic(err)
	}
	return config
}

func asHCL(config object) string {
	var arguments strings.Builder
	for _, name := range slices.Sorted(maps.Keys(config)) {
		value := encode(config[name])
		if name == "extra_config" && config[name] != nil {
			value = "jsonencode(" + value + ")"
		}
		fmt.Fprintf(&arguments, "%s = %s\n", name, value)
	}
	return "resource \"fly_machine\" \"m\" {\napp = \"$APP\"\nregion = \"ams\"\ndesired_state = \"stopped\"\n" + arguments.String() + "}\n"
}

func expected(config object) fly.Object {
	wire := decode(encode(config))
	for name, place := range map[string][]string{
		"cpus": {"guest", "cpus"}, "memory": {"guest", "memory_mb"}, "kernel_args": {"guest", "kernel_args"},
		"swap_size_mb": {"init", "swap_size_mb"}, "cmd": {"init", "cmd"}, "entrypoint": {"init", "entrypoint"}, "exec": {"init", "exec"},
	} {
		wire.Set(wire[name], place...)
		delete(wire, name)
	}
	wire.Set("shared", "guest", "cpu_kind")
	for _, place := range [][]string{{"rootfs"}, {"processes"}, {"init", "tty"}} {
		wire.Set(wire.Object("extra_config").Get(place...), place...)
	}
	delete(wire, "extra_config")
	for _, file := range wire.Objects("files") {
		if file["secret_name"] == nil {
			file["raw_value"] = file.String("content_base64") + base64.StdEncoding.EncodeToString([]byte(file.String("content")))
		}
		delete(file, "content")
		delete(file, "content_base64")
	}
	return wire
}

// meaning drops what is empty or Fly's default, and spells the rest in one way.
func meaning(value any, key string) any {
	switch value := value.(type) {
	case map[string]any:
		kept := object{}
		for name, child := range value {
			// A variable may be empty, and still be set.
			if meant := meaning(child, name); meant != nil && name != "terraform_create_id" || key == "env" && child != nil {
				kept[name] = meant
			}
		}
		if len(kept) > 0 {
			return kept
		}
	case []any:
		var kept []any
		for _, child := range value {
			kept = append(kept, meaning(child, key))
		}
		if len(kept) > 0 {
			return kept
		}
	default:
		return scalarMeaning(fmt.Sprint(value), key)
	}
	return nil
}

func scalarMeaning(text, key string) any {
	if length, err := time.ParseDuration(text); err == nil && text != "0" {
		text = length.String()
	}
	if image, err := fly.ParseImage(text); key == "image" && err == nil {
		return image.Repository + ":" + image.Tag
	}
	if key == "autostop" && text == "true" {
		return "stop"
	}
	if slices.Contains([]string{"<nil>", "", "0", "0s", "false", "off", "on-failure"}, text) || key == "max_retries" && text == "10" {
		return nil
	}
	return text
}
