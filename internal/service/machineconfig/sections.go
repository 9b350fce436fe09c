package machineconfig

import (
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework/field"
)

// owner is the kind of resource that has the config. Some attributes behave differently in each.
type owner int

const (
	machineOwner owner = iota
	groupOwner
)

// doc returns the description that is true for the owner.
func (o owner) doc(forMachine, forGroup string) string {
	if o == groupOwner {
		return forGroup
	}
	return forMachine
}

// ForMachine returns the config attributes of fly_machine.
func ForMachine() *Set {
	return newSet(machineOwner, append(common(machineOwner),
		at(mountsAttribute, mounts(), "mounts"),
		at(standbysAttribute, field.StringList("IDs of the machines that this one stands in for. It stays stopped until one of their hosts fails, and may have no `services`.", field.NotEmpty), "standbys"),
	))
}

// ForGroup returns the config attributes of fly_machine_group. It has no mounts or standbys, which
// belong to one particular machine.
func ForGroup() *Set { return newSet(groupOwner, slices.Clip(common(groupOwner))) }

// common returns the attributes that both resources have, each with its path in Fly's JSON. To add an
// attribute, add a line here.
func common(o owner) []section {
	return []section{
		imageSection{at(ImageAttribute, image(), "image")},
		sizeSection{},
		at(gpuKindAttribute, field.String("The kind of GPU of a machine that has one already. Fly no longer offers GPUs, so a new value is refused.", field.NotEmpty), "guest", "gpu_kind"),
		at(gpusAttribute, field.Int64("How many GPUs. As for `gpu_kind`, a new value above 0 is refused.", field.AtLeast(0)), "guest", "gpus"),
		at(hostDedicationAttribute, field.String("The dedicated hosts to run on. "+o.doc(
			"Changing it replaces the machine.",
			"Changing it replaces every member with a new machine, whatever the `strategy`. The old members are destroyed after the new ones are healthy.",
		)), "guest", "host_dedication_id"),
		at("kernel_args", field.StringList("Extra arguments for the guest's kernel."), "guest", "kernel_args"),
		at(swapAttribute, field.Int64("Swap space in MB. Default: none.", field.AtLeast(0)), "init", "swap_size_mb"),
		at("cmd", field.StringList("Replaces the image's `CMD`."), "init", "cmd"),
		at(EntrypointAttribute, field.StringList("Replaces the image's `ENTRYPOINT`."), "init", "entrypoint"),
		at("exec", field.StringList("The whole command to run. It overrides `entrypoint` and `cmd`."), "init", "exec"),
		envSection(),
		metadataSection(o),
		at(servicesAttribute, services(o), "services"),
		at(checksAttribute, machineChecks(o), "checks"),
		at(filesAttribute, files(o), "files"),
		at("restart", restart(), "restart"),
		at("stop_config", stopConfig(), "stop_config"),
		at("metrics", metrics(), "metrics"),
		at("statics", statics(), "statics"),
		at("dns", dns(o), "dns"),
		at(scheduleAttribute, field.String("Starts "+o.doc("the machine", "each member")+" about `hourly`, `daily`, `weekly` or `monthly`. It also runs once when it is created.",
			field.OneOf("hourly", "daily", "weekly", "monthly")), "schedule"),
		at(autoDestroyAttribute, field.Bool(o.doc(
			"Destroys the machine when its process ends. It then stays in state as `destroyed`, and runs again, "+
				"as a new machine, only when its configuration changes.",
			"Destroys a member when its process ends. The next plan then shows that a member is missing, and the apply creates a new one.",
		)+" Default `false`.").Computed(), "auto_destroy"),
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

func dns(o owner) field.Field {
	return field.NewObject("The host name and resolver of "+o.doc("the machine", "each member")+".", field.Fields{
		"skip_registration": field.Bool("Keeps " + o.doc("the machine", "the members") + " out of the `.internal` names. Default `false`."),
		"nameservers":       field.StringList("The name servers to use."),
		"searches":          field.StringList("The search domains."),
		"hostname":          field.String("The host name inside " + o.doc("the machine", "each member") + ". Default: its ID."),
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
