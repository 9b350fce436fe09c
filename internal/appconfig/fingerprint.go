package appconfig

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// These fields have rules of their own, as have those that the package fly names. Any other field is a top-level key, or one key of init or metadata.
const (
	MountsField     fly.Field = "mounts"
	ContainersField fly.Field = "containers"
)

// Fingerprint returns the fields that the file enforces: those that it sets, and those that a deploy clears if it does not.
func (g Group) Fingerprint(image string) fly.Fingerprint {
	enforced := RebuiltFields()
	maps.Copy(enforced, FingerprintOf(g.withImage(image)))
	if g.Config[string(fly.GuestField)] == nil {
		delete(enforced, fly.GuestField)
	}
	return enforced
}

// RebuiltFields returns the fields that a deploy clears if the file does not set them.
func RebuiltFields() fly.Fingerprint {
	// flyctl keeps the containers of a file that has none. The machine would then ignore every new image.
	fields := fly.Fingerprint{ContainersField: ""}
	for key := range keysOf(reflect.TypeFor[sections]()) {
		fields[fly.Field(key)] = ""
	}
	for key := range keysOf(reflect.TypeFor[commands]()) {
		fields[fly.Field("init."+key)] = ""
	}
	return fields
}

// FingerprintOf returns the fingerprint of every field that a config has. It leaves out
// what flyctl and the provider keep for themselves, and a standby's link to its member.
// State stores the hashes, so a change of how they are made needs a new plan.FingerprintVersion.
func FingerprintOf(config fly.Config) fly.Fingerprint {
	config = canonical(config)
	fingerprint := fly.Fingerprint{}
	for key, value := range config {
		switch key {
		case "image", "standbys", "size":
		case "init", "metadata":
			for name, child := range config.JSON().Object(key) {
				if !strings.HasPrefix(name, "fly_") && !strings.HasPrefix(name, "terraform_") {
					fingerprint[fly.Field(key+"."+name)] = fly.Hash(child)
				}
			}
		default:
			fingerprint[fly.Field(key)] = fly.Hash(value)
		}
	}
	return fingerprint
}

// canonical returns a config in one spelling, with Fly's defaults. In the parts that
// the file describes key by key, it drops the keys that no file could set.
func canonical(live fly.Config) fly.Config {
	typed := readTyped(live)
	delete(typed.Env, fly.StandbyVariable)
	typed.fillDefaults()
	size := &typed.Guest
	size.CPUKind, size.CPUs, size.MemoryMB = cmp.Or(size.CPUKind, defaultSize.CPUKind), cmp.Or(size.CPUs, defaultSize.CPUs), cmp.Or(size.MemoryMB, defaultSize.MemoryMB)

	config := live.Clone()
	replaceContainerImages(config, func(named string) bool { return isSameImage(named, live.Image()) }, DeployedImage)
	// flyctl writes the containers of a compose file in random order.
	slices.SortStableFunc(config.JSON().List("containers"), func(a, b any) int { return strings.Compare(nameOf(a), nameOf(b)) })
	for _, container := range config.JSON().Objects("containers") {
		if timeout := container.Duration("stop", "timeout"); timeout != 0 {
			container.Set(timeout.String(), "stop", "timeout")
		}
	}
	// Fly omits the zero values of the parts that it stores as they are. In the typed parts, false and 0 can mean something.
	prune(config, true)
	overwrite(config, typed.sections)
	overwrite(config, typed.Init, "init")
	config.JSON().Set(toObject(typed.Guest), string(fly.GuestField))
	prune(config, false)
	return config
}

func (s *sections) fillDefaults() {
	if s.Restart == nil || s.Restart.Policy == "" {
		s.Restart = &restartPolicy{Policy: "on-failure"}
	}
	if s.Restart.Policy == "on-failure" {
		s.Restart.MaxRetries = cmp.Or(s.Restart.MaxRetries, 10)
	}
	byName := func(a, b header) int { return strings.Compare(a.Name, b.Name) }
	for _, check := range s.Checks {
		slices.SortFunc(check.Headers, byName)
	}
	for _, entry := range s.Services {
		for _, check := range entry.Checks {
			slices.SortFunc(check.Headers, byName)
			// Fly may clamp these.
			for _, value := range []*duration{check.Interval, check.Timeout, check.GracePeriod} {
				if value != nil && (*value != 0 || value != check.GracePeriod) {
					*value = min(max(*value, duration(time.Second)), duration(time.Minute))
				}
			}
		}
	}
}

// isSameImage reports whether two references are spellings of one, with or without its digest.
func isSameImage(a, b string) bool {
	return a != "" && (fly.ImageSatisfies(a, b) || fly.ImageSatisfies(b, a))
}

func nameOf(container any) string {
	object, _ := container.(map[string]any)
	return fly.Object(object).String("name")
}

// prune removes the nulls, empty lists and empty objects from raw JSON and, if zeros is set, also false, 0 and "".
func prune(object map[string]any, zeros bool) {
	maps.DeleteFunc(object, func(key string, value any) bool {
		switch value := value.(type) {
		case map[string]any:
			if key != string(fly.EnvironmentField) { // A variable may be set to "".
				prune(value, zeros)
			}
			return len(value) == 0
		case []any:
			for _, item := range value {
				if nested, ok := item.(map[string]any); ok {
					prune(nested, zeros)
				}
			}
			return len(value) == 0
		}
		return value == nil || zeros && (value == false || value == "" || value == fly.Number(0))
	})
}
