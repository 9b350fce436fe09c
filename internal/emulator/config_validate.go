package emulator

import (
	"cmp"
	"encoding/base64"
	"maps"
	"slices"
	"strings"
	"time"
)

// validate returns the first thing that Fly would refuse.
func (c *machineConfig) validate() error {
	_, isPreset := presetGuest(c.Size)
	return cmp.Or(
		require(c.Image != "" || len(c.Containers) > 0, "image", "is required"),
		require(c.Size == "" || c.Guest == nil, "size", "cannot be used with guest"),
		require(c.Size == "" || isPreset, "size", "is not a known preset"),
		c.Guest.validate(),
		c.Restart.validate(),
		c.StopConfig.validate(),
		oneOf("schedule", c.Schedule, "hourly", "daily", "weekly", "monthly"),
		require(len(c.Mounts) <= 1, "mounts", "only 1 volume supported"),
		require(len(c.Standbys) == 0 || len(c.Services) == 0, "standbys", "cannot be used with services"),
		require(c.Spot == nil || c.Spot.MaxPriceFraction >= 0 && c.Spot.MaxPriceFraction <= 1,
			"spot.max_price_fraction", "must be above 0 and at most 1"),
		validateEach(c.Mounts),
		validateEach(c.Services),
		validateEach(slices.Collect(maps.Values(c.Checks))),
		validateEach(c.Statics),
		validateEach(c.Files),
		validateEach(c.Containers),
	)
}

func validateEach[T interface{ validate() error }](items []T) error {
	return cmp.Or(convert(items, T.validate)...)
}

func require(holds bool, field, complaint string) error {
	if holds {
		return nil
	}
	return invalid("invalid config.%s, %s", field, complaint)
}

// oneOf checks an optional field against its choices.
func oneOf(field, value string, choices ...string) error {
	if value == "" || slices.Contains(choices, value) {
		return nil
	}
	return invalid("invalid config.%s %q, must be one of %s", field, value, strings.Join(choices, ", "))
}

func valueOr[T any](pointer *T, absent T) T {
	if pointer == nil {
		return absent
	}
	return *pointer
}

func checkPort(field string, number int) error {
	return require(number >= 0 && number <= 65535, field, "must be a port number")
}

func stopSignals() []string {
	return []string{"SIGINT", "SIGHUP", "SIGQUIT", "SIGKILL", "SIGUSR1", "SIGUSR2", "SIGTERM"}
}

func (r *restartPolicy) validate() error {
	if r == nil {
		return nil
	}
	return cmp.Or(
		oneOf("restart.policy", r.Policy, "no", "always", "on-failure"),
		require(r.MaxRetries >= 0, "restart.max_retries", "must not be negative"),
	)
}

func (c *stopConfig) validate() error {
	if c == nil {
		return nil
	}
	timeout := time.Duration(valueOr(c.Timeout, 0))
	return cmp.Or(
		oneOf("stop_config.signal", c.Signal, stopSignals()...),
		require(timeout >= 0 && timeout <= 300*time.Second, "stop_config.timeout", "must be at most 5m0s"),
	)
}

func (m mount) validate() error {
	return cmp.Or(
		require(m.Volume != "", "mounts.volume", "is required"),
		require(strings.HasPrefix(m.Path, "/") && m.Path != "/", "mounts.path", "must be an absolute path other than /"),
		require(m.ExtendThresholdPercent == 0 || m.AddSizeGB > 0, "mounts.add_size_gb", "is required with extend_threshold_percent"),
	)
}

func (s service) validate() error {
	return cmp.Or(
		oneOf("services.protocol", s.Protocol, "tcp", "udp"),
		checkPort("services.internal_port", s.InternalPort),
		oneOf("services.concurrency.type", valueOr(s.Concurrency, concurrency{}).Type, "connections", "requests"),
		validateEach(s.Ports),
		validateEach(s.Checks),
	)
}

func (p port) validate() error {
	for _, name := range p.Handlers {
		if err := oneOf("services.ports.handlers", name, "http", "tls", "pg_tls", "proxy_proto", "tcp"); err != nil {
			return err
		}
	}
	start, end := valueOr(p.StartPort, 0), valueOr(p.EndPort, 0)
	return cmp.Or(
		checkPort("services.ports.port", valueOr(p.Port, 0)),
		checkPort("services.ports.start_port", start),
		checkPort("services.ports.end_port", end),
		require((p.StartPort == nil) == (p.EndPort == nil) && start <= end, "services.ports", "start_port and end_port must form a range"),
		require(p.Port == nil || p.StartPort == nil, "services.ports", "port cannot be used with start_port and end_port"),
	)
}

func (c check) validate() error {
	return cmp.Or(
		oneOf("checks.type", valueOr(c.Type, ""), "tcp", "http"),
		oneOf("checks.kind", valueOr(c.Kind, ""), "informational", "readiness"),
		oneOf("checks.protocol", valueOr(c.Protocol, ""), "http", "https"),
		checkPort("checks.port", valueOr(c.Port, 0)),
	)
}

func (s static) validate() error {
	return require(s.GuestPath != "" && s.URLPrefix != "", "statics", "guest_path and url_prefix are required")
}

func (f file) validate() error {
	sources := filter([]*string{f.RawValue, f.SecretName, f.ImageConfig}, func(source *string) bool { return source != nil })
	_, notBase64 := base64.StdEncoding.DecodeString(valueOr(f.RawValue, ""))
	return cmp.Or(
		require(strings.HasPrefix(f.GuestPath, "/"), "files.guest_path", "must be an absolute path"),
		require(len(sources) == 1, "files", "exactly one of raw_value, secret_name and image_config is required"),
		require(notBase64 == nil, "files.raw_value", "must be base64"),
	)
}

func (c container) validate() error {
	return cmp.Or(
		require(c.Name != "" && c.Image != "", "containers", "name and image are required"),
		c.Restart.validate(),
		c.Stop.validate(),
		validateEach(c.Files),
	)
}
