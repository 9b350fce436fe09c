package fly

import (
	"maps"
	"strings"
)

// Shape lists the keys of an object, or of each object in an array. A key maps to nil if its own
// nested keys are not known.
type Shape map[string]Shape

func shapeOf(names string) Shape {
	known := Shape{}
	for name := range strings.FieldsSeq(names) {
		known[name] = nil
	}
	return known
}

func (s Shape) with(nested Shape) Shape {
	joined := maps.Clone(s)
	maps.Copy(joined, nested)
	return joined
}

// KnownSections returns the sections of a machine's config whose keys are known.
func KnownSections() Shape {
	restart, stop := shapeOf("policy max_retries gpu_bid_price"), shapeOf("signal timeout")
	process := shapeOf("exec entrypoint cmd user env").with(Shape{
		"secrets":  shapeOf("env_var name"),
		"env_from": shapeOf("env_var field_ref"),
	})
	healthcheck := shapeOf("name interval timeout grace_period success_threshold failure_threshold kind unhealthy").with(Shape{
		"tcp":  shapeOf("port"),
		"exec": shapeOf("command"),
		"http": shapeOf("port method path scheme tls_skip_verify tls_server_name").with(Shape{"headers": shapeOf("name values")}),
	})
	return Shape{
		"containers": process.with(shapeOf("name image")).with(Shape{
			"files":        shapeOf("guest_path raw_value secret_name image_config mode"),
			"restart":      restart,
			"stop":         stop,
			"mounts":       shapeOf("name path"),
			"depends_on":   shapeOf("name condition"),
			"healthchecks": healthcheck,
		}),
		"processes":   process.with(shapeOf("ignore_app_secrets")),
		"volumes":     shapeOf("name image").with(Shape{"temp_dir": shapeOf("storage_type size_mb")}),
		"rootfs":      shapeOf("persist size_gb"),
		"cache_drive": shapeOf("size_mb"),
		"spot":        shapeOf("max_price_fraction"),
		"guest":       shapeOf("cpu_kind cpus memory_mb max_memory_mb gpu_kind gpus host_dedication_id kernel_args persist_rootfs"),
		"init":        shapeOf("exec entrypoint cmd kernel_args tty swap_size_mb"),
		"restart":     restart,
		"stop_config": stop,
		"metrics":     shapeOf("port path https"),
		"dns":         shapeOf("skip_registration nameservers searches options dns_forward_rules hostname hostname_fqdn"),
	}
}
