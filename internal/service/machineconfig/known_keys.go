package machineconfig

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// shape lists the keys of an object, or of each object in an array. A key maps to nil if its own
// nested keys are not known.
type shape map[string]shape

func keys(names string) shape {
	known := shape{}
	for name := range strings.FieldsSeq(names) {
		known[name] = nil
	}
	return known
}

func (s shape) with(nested shape) shape {
	joined := maps.Clone(s)
	maps.Copy(joined, nested)
	return joined
}

// knownSections returns the sections of extra_config whose keys are known. An
// unknown key gets a warning, because Fly may silently ignore a misspelt one. It is
// not an error, because Fly may have added the key.
func knownSections() shape {
	restart, stop := keys("policy max_retries gpu_bid_price"), keys("signal timeout")
	process := keys("exec entrypoint cmd user env").with(shape{
		"secrets":  keys("env_var name"),
		"env_from": keys("env_var field_ref"),
	})
	healthcheck := keys("name interval timeout grace_period success_threshold failure_threshold kind unhealthy").with(shape{
		"tcp":  keys("port"),
		"exec": keys("command"),
		"http": keys("port method path scheme tls_skip_verify tls_server_name").with(shape{"headers": keys("name values")}),
	})
	return shape{
		"containers": process.with(keys("name image")).with(shape{
			"files":        keys("guest_path raw_value secret_name image_config mode"),
			"restart":      restart,
			"stop":         stop,
			"mounts":       keys("name path"),
			"depends_on":   keys("name condition"),
			"healthchecks": healthcheck,
		}),
		"processes":   process.with(keys("ignore_app_secrets")),
		"volumes":     keys("name image").with(shape{"temp_dir": keys("storage_type size_mb")}),
		"rootfs":      keys("persist size_gb"),
		"cache_drive": keys("size_mb"),
		"spot":        keys("max_price_fraction"),
		"guest":       keys("cpu_kind cpus memory_mb max_memory_mb gpu_kind gpus host_dedication_id kernel_args persist_rootfs"),
		"init":        keys("exec entrypoint cmd kernel_args tty swap_size_mb"),
		"restart":     restart,
		"stop_config": stop,
		"metrics":     keys("port path https"),
		"dns":         keys("skip_registration nameservers searches options dns_forward_rules hostname hostname_fqdn"),
	}
}

// maxKeyWarnings is enough to show what is wrong.
const maxKeyWarnings = 20

// unknownKeyWarnings describes the first few keys that a known section does not have.
func unknownKeyWarnings(extra map[string]any) []string {
	var warnings []string
	sections := knownSections()
	for _, name := range slices.Sorted(maps.Keys(extra)) {
		warnings = append(warnings, sections[name].unknownKeys(extra[name], name)...)
	}
	return warnings[:min(len(warnings), maxKeyWarnings)]
}

func (s shape) unknownKeys(value any, at string) (warnings []string) {
	if s == nil {
		return nil
	}
	items, _ := value.([]any)
	for i, item := range items {
		warnings = append(warnings, s.unknownKeys(item, fmt.Sprintf("%s[%d]", at, i))...)
	}
	object, _ := value.(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(object)) {
		below, known := s[key]
		if !known && len(warnings) < maxKeyWarnings {
			warnings = append(warnings, fmt.Sprintf("%s.%s is not a key that Fly is known to have there; the nearest is %q. It is sent as written.", at, key, fly.Nearest(key, slices.Collect(maps.Keys(s)))))
		}
		warnings = append(warnings, below.unknownKeys(object[key], at+"."+key)...)
	}
	return warnings
}
