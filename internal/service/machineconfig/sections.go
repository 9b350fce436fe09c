package machineconfig

import (
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework/field"
)

// ForMachine is the whole config.
func ForMachine() *Set {
	return newSet(append(common(),
		at(mountsAttribute, mounts(), "mounts"),
		at(standbysAttribute, field.StringList("IDs of the machines that this one stands in for. It stays stopped until one of their hosts fails, and may have no `services`.", field.NotEmpty), "standbys"),
	))
}

// ForGroup leaves out what ties a config to one particular machine.
func ForGroup() *Set { return newSet(slices.Clip(common())) }

// common lists each attribute with its place in Fly's JSON. A new one is one more line here.
func common() []section {
	return []section{
		imageSection{at(ImageAttribute, image(), "image")},
		sizeSection{},
		at(gpuKindAttribute, field.String("The kind of GPU, such as `a10` or `l40s`.", field.NotEmpty), "guest", "gpu_kind"),
		at("gpus", field.Int64("How many GPUs.", field.AtLeast(0)), "guest", "gpus"),
		at(hostDedicationAttribute, field.String("The dedicated hosts to run on. Changing it replaces the machine."), "guest", "host_dedication_id"),
		at("kernel_args", field.StringList("Extra arguments for the guest's kernel."), "guest", "kernel_args"),
		at(swapAttribute, field.Int64("Swap space in MB. Default: none.", field.AtLeast(0)), "init", "swap_size_mb"),
		at("cmd", field.StringList("Replaces the image's `CMD`."), "init", "cmd"),
		at("entrypoint", field.StringList("Replaces the image's `ENTRYPOINT`."), "init", "entrypoint"),
		at("exec", field.StringList("The whole command to run. It overrides `entrypoint` and `cmd`."), "init", "exec"),
		envSection(),
		metadataSection(),
		at(servicesAttribute, services(), "services"),
		at("checks", machineChecks(), "checks"),
		at("files", files(), "files"),
		at("restart", restart(), "restart"),
		at("stop_config", stopConfig(), "stop_config"),
		at("metrics", metrics(), "metrics"),
		at("statics", statics(), "statics"),
		at("dns", dns(), "dns"),
		at(scheduleAttribute, field.String("Starts the machine about `hourly`, `daily`, `weekly` or `monthly`. It also runs once when it is created.",
			field.OneOf("hourly", "daily", "weekly", "monthly")), "schedule"),
		at(autoDestroyAttribute, field.Bool("Destroys the machine when its process ends. It then stays in state as `destroyed`, and runs again, "+
			"as a new machine, only when its configuration changes. Default `false`.").Computed(), "auto_destroy"),
	}
}

func restart() field.Field {
	return field.NewObject("What happens when the process ends.", field.Fields{
		"policy": field.String("`no`, `always`, `on-failure` or `spot-price`. Default `on-failure`.",
			field.OneOf("no", "always", "on-failure", "spot-price")).Default(types.StringValue("on-failure")),
		"max_retries": field.Int64("How many times `on-failure` restarts the process within five minutes. Default 10. For no restarts, use the policy `no`.",
			field.AtLeast(1)).Default(types.Int64Value(10)),
	})
}

func stopConfig() field.Field {
	return field.NewObject("How the process is asked to end, at an update, a stop or a destroy.", field.Fields{
		"signal": field.String("The signal to send. Default `SIGINT`.",
			field.OneOf("SIGHUP", "SIGINT", "SIGQUIT", "SIGKILL", "SIGUSR1", "SIGUSR2", "SIGTERM")).Default(types.StringValue("SIGINT")),
		"timeout": field.Duration("How long the process has to exit before it is killed, up to `5m`. Default `5s`.",
			field.DurationBetween(0, 5*time.Minute)).Default(types.StringValue("5s")),
	})
}

func metrics() field.Field {
	return field.NewObject("Where Fly collects Prometheus metrics.", field.Fields{
		"port":  port("The port that serves the metrics.").Required(),
		"path":  field.String("The path that serves the metrics, such as `/metrics`.", field.AbsolutePath),
		"https": field.Bool("Collect over HTTPS. Default `false`."),
	})
}

func statics() field.Field {
	return field.ListOf(field.NewObject("Files that Fly's proxy serves by itself.", field.Fields{
		"guest_path":     field.String("The folder in the image, or the prefix in the bucket.", field.NotEmpty).Required(),
		"url_prefix":     field.String("The URL path under which they are served.", field.NotEmpty).Required(),
		"tigris_bucket":  field.String("The Tigris bucket to serve from, in place of the image."),
		"index_document": field.String("The file to serve for a folder, such as `index.html`."),
	}))
}

func dns() field.Field {
	return field.NewObject("The machine's name and resolver.", field.Fields{
		"skip_registration": field.Bool("Keeps the machine out of the `.internal` names. Default `false`."),
		"nameservers":       field.StringList("The name servers to use."),
		"searches":          field.StringList("The search domains."),
		"hostname":          field.String("The host name inside the machine. Default: its ID."),
		"hostname_fqdn":     field.String("The fully qualified host name."),
		"options": field.ListOf(field.NewObject("Options for `resolv.conf`.", field.Fields{
			"name":  field.String("The option, such as `ndots`.", field.NotEmpty).Required(),
			"value": field.String("Its value, if it takes one."),
		})),
		"dns_forward_rules": field.ListOf(field.NewObject("Domains to resolve elsewhere.", field.Fields{
			"basename": field.String("The domain.", field.NotEmpty).Required(),
			"addr":     field.String("The server to ask.", field.NotEmpty).Required(),
		})),
	})
}

func port(doc string) field.Leaf[types.Int64] { return field.Int64(doc, field.Between(1, 65535)) }
