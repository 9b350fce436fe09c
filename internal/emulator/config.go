package emulator

import (
	"bytes"
	"cmp"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"time"
)

const defaultMaxRetries = 10

// storedConfig is an accepted config.
type storedConfig struct {
	machineConfig
	// sent is the config as it arrived, if it had keys that machineConfig lacks.
	sent json.RawMessage
	// echo is the config as the API returns it. Call render after changing a field.
	echo json.RawMessage
}

// acceptConfig decodes and validates a config, and normalizes it as Fly does.
func (s *Server) acceptConfig(raw json.RawMessage) (*storedConfig, error) {
	if len(raw) == 0 || string(raw) == "null" {
		return nil, invalid("no config provided")
	}
	config := &storedConfig{}
	if err := json.Unmarshal(raw, &config.machineConfig); err != nil {
		return nil, invalid("%v", err)
	}
	strict := json.NewDecoder(bytes.NewReader(raw))
	strict.DisallowUnknownFields()
	if err := strict.Decode(new(machineConfig)); err != nil {
		if s.opts.RejectUnknownConfig {
			return nil, invalid("%v", err)
		}
		config.sent = bytes.Clone(raw)
	}
	if err := config.validate(); err != nil {
		return nil, err
	}
	config.normalize(s.quirks)
	return config, nil
}

func (c *machineConfig) normalize(q Quirks) {
	switch {
	case c.Size != "" && q.ExpandSize:
		preset, _ := presetGuest(c.Size)
		c.Guest, c.Size = &preset, ""
	case c.Size == "" && c.Guest == nil:
		c.Guest = new(guest{}.withDefaults())
	case c.Guest != nil && q.FillGuest:
		c.Guest = new(c.Guest.withDefaults())
	}
	if q.FillRestart {
		c.Restart = c.Restart.withDefaults()
	}
	if q.EchoEmptyDNS && c.DNS == nil {
		c.DNS = &dnsConfig{}
	}
	if ref, err := parseImage(c.Image); err == nil && q.NormalizeImage {
		c.Image = ref.String()
	}
	for _, svc := range c.Services {
		for i := range svc.Checks {
			if q.ClampCheckDurations {
				svc.Checks[i].clampDurations()
			}
		}
	}
}

func (c *check) clampDurations() {
	for _, d := range []*duration{c.Interval, c.Timeout, c.GracePeriod} {
		if d != nil && (d != c.GracePeriod || *d != 0) {
			*d = min(max(*d, duration(time.Second)), duration(time.Minute))
		}
	}
}

func (r restartPolicy) withDefaults() restartPolicy {
	r.Policy = cmp.Or(r.Policy, "on-failure")
	if r.Policy == "on-failure" {
		r.MaxRetries = cmp.Or(r.MaxRetries, defaultMaxRetries)
	}
	return r
}

// imageNames lists the config's images, the machine's own first.
func (c *machineConfig) imageNames() []string {
	names := convert(c.Containers, func(each container) string { return each.Image })
	if c.Image != "" {
		return slices.Insert(names, 0, c.Image)
	}
	return names
}

func (c *machineConfig) hostDedication() string {
	if c.Guest == nil {
		return ""
	}
	return c.Guest.HostDedicationID
}

func (c *machineConfig) mountedVolume() string {
	if len(c.Mounts) == 0 {
		return ""
	}
	return c.Mounts[0].Volume
}

func (c *machineConfig) suspendable() bool {
	return c.Schedule == "" && valueOr(c.Init.SwapSizeMB, 0) <= 0
}

func (c command) line() []string {
	if len(c.Exec) > 0 {
		return c.Exec
	}
	return slices.Concat(c.Entrypoint, c.Cmd)
}

func (c *storedConfig) render() {
	c.echo = encode(c.machineConfig)
	if c.sent != nil {
		c.echo = keepUnknown(reflect.TypeFor[machineConfig](), c.sent, c.echo)
	}
}

// keepUnknown copies into echo, at every depth, the keys of sent that the type
// does not declare. Both are known to decode as that type.
func keepUnknown(t reflect.Type, sent, echo json.RawMessage) json.RawMessage {
	switch t.Kind() {
	case reflect.Pointer:
		return keepUnknown(t.Elem(), sent, echo)
	case reflect.Slice:
		var from, to []json.RawMessage
		if json.Unmarshal(sent, &from) != nil || json.Unmarshal(echo, &to) != nil {
			return echo
		}
		for i := range min(len(from), len(to)) {
			to[i] = keepUnknown(t.Elem(), from[i], to[i])
		}
		return encode(to)
	case reflect.Struct, reflect.Map:
		var from, to map[string]json.RawMessage
		if json.Unmarshal(sent, &from) != nil || json.Unmarshal(echo, &to) != nil {
			return echo
		}
		for key, value := range from {
			member, known := memberType(t, key)
			if !known {
				to[key] = value
			} else if echoed, ok := to[key]; ok {
				to[key] = keepUnknown(member, value, echoed)
			}
		}
		return encode(to)
	default:
		return echo
	}
}

func memberType(t reflect.Type, key string) (reflect.Type, bool) {
	if t.Kind() == reflect.Map {
		return t.Elem(), true
	}
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && strings.EqualFold(name, key) {
			return field.Type, true
		}
	}
	return nil, false
}
