package fly

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"
)

// StandbyVariable tells a standby's process which machines it stands in for.
const StandbyVariable = "FLY_STANDBY_FOR"

// ProcessGroupVariable tells a process which process group it is in.
const ProcessGroupVariable = "FLY_PROCESS_GROUP"

// Config is a machine's config. It is raw JSON with typed accessors, because Fly
// replaces the whole config on update: a struct would erase the fields that it lacks.
type Config map[string]any

// UnmarshalJSON keeps numbers exact.
func (c *Config) UnmarshalJSON(data []byte) error { return (*Object)(c).UnmarshalJSON(data) }

// JSON returns the config as an Object, for the code that maps whole sections of it
// to Terraform's attributes. Changes to the result change c.
func (c Config) JSON() Object { return Object(c) }

// Clone returns a deep copy, which is never nil.
func (c Config) Clone() Config { return Config(c.JSON().Clone()) }

// Equal reports whether two configs are the same JSON.
func (c Config) Equal(other Config) bool { return reflect.DeepEqual(c, other) }

// EqualExceptMetadata reports whether two configs differ at most in metadata, which can change without a reboot.
func (c Config) EqualExceptMetadata(other Config) bool {
	a, b := maps.Clone(c), maps.Clone(other)
	delete(a, "metadata")
	delete(b, "metadata")
	return a.Equal(b)
}

// Image returns the reference of the image to run.
func (c Config) Image() string { return c.JSON().String("image") }

// SetImage sets the reference of the image to run.
func (c Config) SetImage(reference string) { c["image"] = reference }

// HasContainers reports whether the machine runs containers, in which case Fly ignores Image.
func (c Config) HasContainers() bool { return len(c.JSON().List("containers")) > 0 }

// ContainerImages returns each container's image, with "" for a container that names none.
func (c Config) ContainerImages() []string {
	var images []string
	for _, container := range c.JSON().Objects("containers") {
		images = append(images, container.String("image"))
	}
	return images
}

// Env returns a copy of the environment variables.
func (c Config) Env() map[string]string { return c.JSON().StringMap("env") }

// AllEnv yields the environment variables of the machine, its containers and its processes.
func (c Config) AllEnv() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for _, part := range c.programs() {
			for name, value := range part.StringMap("env") {
				if !yield(name, value) {
					return
				}
			}
		}
	}
}

// FileContents returns the content of the files that the config spells out, in base64.
func (c Config) FileContents() (contents []string) {
	for _, part := range c.programs() {
		for _, file := range part.Objects("files") {
			contents = append(contents, file.String("raw_value"))
		}
	}
	return contents
}

func (c Config) programs() []Object {
	return slices.Concat([]Object{c.JSON()}, c.JSON().Objects("containers"), c.JSON().Objects("processes"))
}

// SetEnv sets one environment variable.
func (c Config) SetEnv(name, value string) { c.JSON().Set(value, "env", name) }

// Metadata returns a copy of the metadata.
func (c Config) Metadata() map[string]string { return c.JSON().StringMap("metadata") }

// MetadataValue returns one metadata value, or "".
func (c Config) MetadataValue(key string) string { return c.JSON().String("metadata", key) }

// SetMetadata sets one metadata value.
func (c Config) SetMetadata(key, value string) { c.JSON().Set(value, "metadata", key) }

// SetOrDeleteMetadata sets one metadata value, or removes the key if the value is empty.
func (c Config) SetOrDeleteMetadata(key, value string) {
	if c.DeleteMetadata(key); value != "" {
		c.SetMetadata(key, value)
	}
}

// DeleteMetadata removes one metadata key.
func (c Config) DeleteMetadata(key string) { c.JSON().Set(nil, "metadata", key) }

// IsFlyctlsVariable reports whether flyctl adds a variable to the machines that it deploys.
func IsFlyctlsVariable(name string) bool {
	return name == ProcessGroupVariable || name == "PRIMARY_REGION" || name == StandbyVariable
}

// PrimaryRegion returns the app's primary region as the environment names it, or "".
func (c Config) PrimaryRegion() string { return c.JSON().String("env", "PRIMARY_REGION") }

// Guest returns the machine's size and placement. A field that the config omits is zero.
func (c Config) Guest() Guest {
	guest := c.JSON().Object("guest")
	return Guest{
		CPUKind: guest.String("cpu_kind"), CPUs: guest.Int64("cpus"), MemoryMB: guest.Int64("memory_mb"),
		GPUKind: guest.String("gpu_kind"), GPUs: guest.Int64("gpus"), HostDedicationID: guest.String("host_dedication_id"),
	}
}

// SetSize sets the kind of CPU, their number and the memory. It leaves the rest of the guest alone.
func (c Config) SetSize(size Guest) {
	delete(c, "size") // Fly refuses this deprecated preset name beside a guest.
	c.JSON().Set(size.CPUKind, "guest", "cpu_kind")
	c.JSON().Set(Number(size.CPUs), "guest", "cpus")
	c.JSON().Set(Number(size.MemoryMB), "guest", "memory_mb")
}

// Mount is a volume as a machine's config names it.
type Mount struct {
	// Volume is the volume's ID. Fly fills in the other fields from the volume.
	Volume    string
	Name      string
	SizeGB    int64
	Encrypted bool
}

// HasMount reports whether the machine mounts a volume.
func (c Config) HasMount() bool { return c.mount() != nil }

// Mount returns the one mount that a machine can have. It is zero if there is none.
func (c Config) Mount() Mount {
	mount := c.mount()
	return Mount{Volume: mount.String("volume"), Name: mount.String("name"), SizeGB: mount.Int64("size_gb"), Encrypted: mount.Bool("encrypted")}
}

// SetMountVolume points the mount at a volume. It does nothing to a config without a mount.
func (c Config) SetMountVolume(id string) {
	if mount := c.mount(); mount != nil {
		mount.Set(id, "volume")
	}
}

// RemoveMount takes the mount out of the config.
func (c Config) RemoveMount() { delete(c, "mounts") }

func (c Config) mount() Object {
	if mounts := c.JSON().Objects("mounts"); len(mounts) > 0 {
		return mounts[0]
	}
	return nil
}

// HasServices reports whether Fly's proxy routes anything to the machine.
func (c Config) HasServices() bool { return len(c.JSON().List("services")) > 0 }

// HasPublicPorts reports whether any service has a port on Fly's proxy.
func (c Config) HasPublicPorts() bool { return len(c.publicPorts()) > 0 }

// HasPublicUDPPorts reports whether a UDP service has a port on Fly's proxy.
func (c Config) HasPublicUDPPorts() bool {
	return slices.ContainsFunc(c.JSON().Objects("services"), func(service Object) bool {
		return service.String("protocol") == "udp" && len(service.List("ports")) > 0
	})
}

func (c Config) publicPorts() (ports []Object) {
	for _, service := range c.JSON().Objects("services") {
		ports = append(ports, service.Objects("ports")...)
	}
	return ports
}

// HasPlainHTTPOn443 reports whether port 443 has the http handler without the tls one.
func (c Config) HasPlainHTTPOn443() bool {
	return slices.ContainsFunc(c.publicPorts(), func(port Object) bool {
		handlers := port.Strings("handlers")
		return port.Int64("port") == 443 && slices.Contains(handlers, "http") && !slices.Contains(handlers, "tls")
	})
}

// KeepsMachinesRunning reports whether any service sets min_machines_running.
func (c Config) KeepsMachinesRunning() bool {
	return slices.ContainsFunc(c.JSON().Objects("services"), func(service Object) bool { return service.Int64("min_machines_running") > 0 })
}

// Command returns the config's cmd, entrypoint or exec.
func (c Config) Command(name string) []string { return c.JSON().Strings("init", name) }

// SetCommand sets the config's cmd, entrypoint or exec, or removes it if there are no words.
func (c Config) SetCommand(name string, words []string) {
	if c.JSON().Set(nil, "init", name); len(words) > 0 {
		c.JSON().Set(stringList(words), "init", name)
	}
}

// WakesOnRequest reports whether Fly's proxy starts the machine for a request. It does so only through a service that has ports.
func (c Config) WakesOnRequest() bool {
	return slices.ContainsFunc(c.JSON().Objects("services"), func(service Object) bool {
		return service.Bool("autostart") && len(service.List("ports")) > 0
	})
}

// Autostops reports whether Fly's proxy stops or suspends the machine when it is idle.
func (c Config) Autostops() bool {
	return slices.ContainsFunc(c.JSON().Objects("services"), func(service Object) bool {
		return service.Bool("autostop") || service.String("autostop") == "stop" || service.String("autostop") == "suspend"
	})
}

// checks returns the machine's own checks and those of its services, by the names that Fly gives their results.
func (c Config) checks() map[string]Object {
	checks := map[string]Object{}
	for name := range c.JSON().Object("checks") {
		checks[name] = c.JSON().Object("checks", name)
	}
	named := len(checks)
	for _, service := range c.JSON().Objects("services") {
		for _, check := range service.Objects("checks") {
			port := cmp.Or(check.Int64("port"), service.Int64("internal_port"))
			checks[fmt.Sprintf("servicecheck-%02d-%s-%d", len(checks)-named, cmp.Or(check.String("type"), "tcp"), port)] = check
		}
	}
	return checks
}

// CheckCount counts the machine's own checks and those of its services.
func (c Config) CheckCount() int {
	count := len(c.JSON().Object("checks"))
	for _, service := range c.JSON().Objects("services") {
		count += len(service.List("checks"))
	}
	return count
}

// CheckNames returns the names under which Fly reports the results of the checks, sorted.
func (c Config) CheckNames() []string { return slices.Sorted(maps.Keys(c.checks())) }

// LongestCheckCycle returns how long after a boot every check has run, as far as the config says.
func (c Config) LongestCheckCycle() (longest time.Duration) {
	for _, check := range c.checks() {
		longest = max(longest, check.Duration("grace_period")+check.Duration("interval")+check.Duration("timeout"))
	}
	return longest
}

// IsScheduled reports whether Fly starts the machine at intervals.
func (c Config) IsScheduled() bool { return c.JSON().String("schedule") != "" }

// SetSchedule makes Fly start the machine at intervals, such as "daily".
func (c Config) SetSchedule(interval string) { c[string(ScheduleField)] = interval }

// AlwaysRestarts reports whether Fly starts the process again even after it exits with 0.
func (c Config) AlwaysRestarts() bool { return c.JSON().String("restart", "policy") == "always" }

// NeverRestarts reports whether the restart policy is "no".
func (c Config) NeverRestarts() bool { return c.JSON().String("restart", "policy") == "no" }

// Standbys returns the IDs of the machines that this one stands in for.
func (c Config) Standbys() []string { return c.JSON().Strings("standbys") }

// SetStandbys makes the machine a standby for others, as flyctl does. With no IDs, it makes it an ordinary machine.
func (c Config) SetStandbys(ids ...string) {
	if len(ids) == 0 {
		delete(c, "standbys")
		c.JSON().Set(nil, "env", StandbyVariable)
		return
	}
	c["standbys"] = stringList(ids)
	c.SetEnv(StandbyVariable, strings.Join(ids, ","))
}

// IsStandby reports whether the machine stays stopped until another one's host fails.
func (c Config) IsStandby() bool { return len(c.JSON().List("standbys")) > 0 }

// AutoDestroy reports whether Fly destroys the machine when its process ends.
func (c Config) AutoDestroy() bool { return c.JSON().Bool("auto_destroy") }

// StopTimeout returns how long the process may take to stop, or 0 if the config does not say.
func (c Config) StopTimeout() time.Duration { return c.JSON().Duration("stop_config", "timeout") }

// SkipDNSRegistration keeps the machine out of the app's .internal names.
func (c Config) SkipDNSRegistration() { c.JSON().Set(true, "dns", "skip_registration") }

// RunOnce turns the config into that of a machine that runs one command, serves nothing and is never restarted.
func (c Config) RunOnce(command []string) {
	for _, key := range []string{"services", "checks", "schedule", "auto_destroy", "containers", "processes", "metrics", "statics", "mounts", "standbys"} {
		delete(c, key)
	}
	c.SetCommand("cmd", command)
	c.SetCommand("exec", nil)
	c.JSON().Set(Object{"policy": "no"}, "restart")
	c.SkipDNSRegistration()
}
