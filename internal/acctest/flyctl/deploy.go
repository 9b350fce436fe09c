package flyctl

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// Config is what flyctl makes of a fly.toml.
type Config struct {
	// Definition is what a release stores.
	Definition                  json.RawMessage
	DefaultGroup, PrimaryRegion string
	// Groups holds each process group's machine config, without the image, release metadata,
	// volume IDs, standbys and default guest. A container's image may be ".".
	Groups map[string]json.RawMessage
}

// Options are the flags of a deploy.
type Options struct {
	Image string
	// BlueGreen replaces the machines. So does the strategy "bluegreen" in the definition.
	BlueGreen bool
	// NoHA gives a new group one machine.
	NoHA bool
	// PinDigest appends the image's digest to its name.
	PinDigest bool
}

type deployment struct {
	session
	config  Config
	options Options
	release release
	// existing are the managed machines from before the deploy.
	existing []emulator.Machine
}

// Deploy does what "fly deploy --yes" does, except that it allocates no addresses and runs no
// release command, canary or machine check. It stops at the first machine that is not healthy.
func Deploy(fly *emulator.Server, app string, config Config, options Options) (err error) {
	d := &deployment{session: session{fly, app}, config: config, options: options}
	if options.Image == "" || len(config.Groups) == 0 {
		return errors.New("a deploy needs an image and at least one process group")
	}
	fly.Settle()
	stored := objectOf(config.Definition)
	if options.BlueGreen {
		stored.set("deploy", "strategy", "bluegreen")
	}
	d.options.BlueGreen = decode[definition](encode(stored)).Deploy.Strategy == "bluegreen"
	if options.PinDigest {
		if d.options.Image, err = d.pinned(options.Image); err != nil {
			return err
		}
	}
	d.existing = d.managed()
	if err := d.createFirstVolumes(); err != nil {
		return err
	}
	if err := cmp.Or(d.checkVolumes(), d.checkBlueGreen()); err != nil {
		return err
	}
	return d.inRelease(d.options.Image, encode(stored), d.run)
}

// pinned returns an image's name with its digest. The emulator resolves an image only for a
// machine, so a temporary app holds one.
func (s session) pinned(image string) (string, error) {
	if strings.Contains(image, "@") {
		return image, nil
	}
	scratch, err := s.fly.SeedApp(emulator.App{Name: "resolve-" + strings.ToLower(rand.Text())})
	if err != nil {
		return "", err
	}
	probe, err := s.fly.SeedMachine(scratch.Name, emulator.Machine{Image: image, State: "stopped"})
	_, deleteErr := s.do(http.MethodDelete, "/v1/apps/"+scratch.Name+"?force=true", nil)
	return image + "@" + probe.ImageDigest, cmp.Or(err, deleteErr)
}

func (d *deployment) groupOf(m emulator.Machine) string { return groupOf(m, d.config.DefaultGroup) }

// emptyGroups returns the groups that have no machine, in order.
func (d *deployment) emptyGroups() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(d.config.Groups)), func(group string) bool {
		return slices.ContainsFunc(d.existing, func(m emulator.Machine) bool { return d.groupOf(m) == group })
	})
}

// staying returns the existing machines whose group is still configured.
func (d *deployment) staying() []emulator.Machine {
	return slices.DeleteFunc(slices.Clone(d.existing), func(m emulator.Machine) bool { return d.config.Groups[d.groupOf(m)] == nil })
}

func (d *deployment) isFirst() bool {
	pending := slices.ContainsFunc(d.fly.Apps(), func(a emulator.App) bool { return a.Name == d.app && a.Status == "pending" })
	return len(d.existing) == 0 && (pending || len(d.fly.Machines(d.app)) > 0)
}

func (d *deployment) createFirstVolumes() error {
	if !d.isFirst() {
		return nil
	}
	needed := map[string]int{}
	for _, group := range d.emptyGroups() {
		name := objectOf(d.config.Groups[group]).mountName()
		if needed[name]++; name == "" || len(d.freeVolumes(name, "")) >= needed[name] {
			continue
		}
		if err := d.createVolume(decode[definition](d.config.Definition), name, d.config.PrimaryRegion); err != nil {
			return err
		}
	}
	return nil
}

// checkVolumes refuses a renamed mount, and a deploy that has too few volumes for its new mounts.
func (d *deployment) checkVolumes() error {
	type place struct{ name, region string }
	needed := map[place]int{}
	for _, group := range d.emptyGroups() {
		needed[place{objectOf(d.config.Groups[group]).mountName(), d.config.PrimaryRegion}]++
	}
	for _, m := range d.staying() {
		has, wants := objectOf(m.Config).mountName(), objectOf(d.config.Groups[d.groupOf(m)]).mountName()
		if has == "" {
			needed[place{wants, m.Region}]++
		} else if wants != "" && wants != has {
			return fmt.Errorf("machine %s has the volume %q, which cannot become %q", m.ID, has, wants)
		}
	}
	for at, count := range needed {
		if at.name != "" && len(d.freeVolumes(at.name, at.region)) < count {
			return fmt.Errorf("the deploy needs %d unattached volumes named %q in the region %q", count, at.name, at.region)
		}
	}
	return nil
}

func hasChecks(config object) bool {
	return len(objectOf(config["checks"])) > 0 || slices.ContainsFunc(config.list("services"), func(service object) bool { return len(service.list("checks")) > 0 })
}

func (d *deployment) checkBlueGreen() error {
	staying := d.staying()
	if !d.options.BlueGreen || len(staying) == 0 {
		return nil
	}
	for _, m := range d.fly.Machines(d.app) {
		if !isManaged(m) && d.config.Groups[d.groupOf(m)] != nil {
			return fmt.Errorf("a blue-green deploy cannot go on beside the unmanaged machine %s", m.ID)
		}
	}
	if slices.ContainsFunc(staying, func(m emulator.Machine) bool { return m.ImageDigest != staying[0].ImageDigest }) {
		return errors.New("a blue-green deploy needs one image across the machines")
	}
	if !slices.ContainsFunc(staying, func(m emulator.Machine) bool { return hasChecks(objectOf(d.config.Groups[d.groupOf(m)])) }) {
		return errors.New("a blue-green deploy needs at least one health check")
	}
	return nil
}

func (d *deployment) run(created release) error {
	d.release = created
	for _, m := range d.existing {
		if d.config.Groups[d.groupOf(m)] == nil {
			if err := d.destroy(m.ID); err != nil {
				return err
			}
		}
	}
	for _, group := range d.emptyGroups() {
		if err := d.createGroup(group); err != nil {
			return err
		}
	}
	if d.options.BlueGreen {
		return d.replaceAll()
	}
	for _, m := range d.staying() {
		if err := d.update(m); err != nil {
			return err
		}
	}
	return nil
}

func (d *deployment) createGroup(group string) error {
	request := launch{Config: d.machineConfig(group, object{}), Region: d.config.PrimaryRegion}
	id, err := d.create(request)
	if err != nil || d.options.NoHA || request.Config.mountName() != "" {
		return err
	}
	if len(request.Config.list("services")) == 0 {
		request.Config["standbys"], request.SkipLaunch = encode([]string{id}), true
		request.Config.set("env", "FLY_STANDBY_FOR", id)
	}
	_, err = d.create(request)
	return err
}

// rewritten returns the request that brings an existing machine up to date. Its volume stays.
func (d *deployment) rewritten(m emulator.Machine) launch {
	config := d.machineConfig(d.groupOf(m), objectOf(m.Config))
	if m.VolumeID != "" && config.mountName() != "" {
		config.mount(m.VolumeID)
	}
	return successor(m, config)
}

// update changes a machine in place, or replaces it if it gains or loses a mount.
func (d *deployment) update(m emulator.Machine) (err error) {
	request := d.rewritten(m)
	if (m.VolumeID == "") == (request.Config.mountName() == "") {
		_, err = d.send(m.ID, request)
	} else if err = d.destroy(m.ID); err == nil {
		_, err = d.create(request)
	}
	return err
}

// replaceAll is a blue-green deploy. A standby's successor goes on naming the old machine.
func (d *deployment) replaceAll() error {
	blue, tag := d.staying(), strconv.FormatInt(time.Now().Unix(), 10)
	started := map[string]bool{}
	for _, m := range blue {
		started[d.groupOf(m)] = started[d.groupOf(m)] || !d.rewritten(m).SkipLaunch
	}
	var green []string
	for _, m := range blue {
		request := d.rewritten(m)
		if !started[d.groupOf(m)] && hasChecks(request.Config) && request.Config["standbys"] == nil {
			request.SkipLaunch, started[d.groupOf(m)] = false, true
		}
		request.Config.set("metadata", "fly_bluegreen_deployment_tag", tag)
		request.Config.set("metadata", "fly_flyctl_bluegreen_launch_id", rand.Text())
		id, err := d.send("", request)
		if id != "" {
			green = append(green, id)
		}
		if err != nil {
			for _, id := range green {
				err = errors.Join(err, d.destroy(id))
			}
			return err
		}
	}
	for _, m := range blue {
		if err := d.destroy(m.ID); err != nil {
			return err
		}
	}
	return nil
}

// keep copies the fields that the file does not set from an old object.
func (o object) keep(old object, keys ...string) {
	for _, key := range keys {
		if o[key] == nil && old[key] != nil {
			o[key] = old[key]
		}
	}
}

// machineConfig builds a group's config on top of a machine's old one, which is empty for a new machine.
func (d *deployment) machineConfig(group string, old object) object {
	config := objectOf(d.config.Groups[group])
	config["image"] = encode(d.options.Image)
	config.keep(old, "guest", "schedule", "auto_destroy", "dns", "rootfs", "processes", "containers", "volumes")
	config.keep(object{"guest": json.RawMessage(`{"cpu_kind":"shared","cpus":1,"memory_mb":256}`)}, "guest")
	if len(config.list("services")) == 0 {
		config.keep(old, "standbys")
	}
	start := objectOf(config["init"])
	start.keep(objectOf(old["init"]), "tty", "kernel_args")
	config["init"] = encode(start)

	metadata := objectOf(old["metadata"])
	maps.Copy(metadata, objectOf(config["metadata"]))
	delete(metadata, "fly-managed-postgres")
	metadata[keyPlatform], metadata[keyGroup] = encode("v2"), encode(group)
	config["metadata"] = encode(metadata)
	d.release.stamp(config)

	config.editEach("containers", func(container object) {
		if decode[string](container["image"]) == "." {
			container["image"] = config["image"]
		}
	})
	config.editEach("services", func(service object) { service.editEach("checks", reverseHeaders) })
	if checks := decode[map[string]object](config["checks"]); len(checks) > 0 {
		for _, check := range checks {
			reverseHeaders(check)
		}
		config["checks"] = encode(checks)
	}
	return config
}

// editEach changes each object of the list under a key.
func (o object) editEach(key string, edit func(object)) {
	if items := o.list(key); len(items) > 0 {
		for _, item := range items {
			edit(item)
		}
		o[key] = encode(items)
	}
}

// reverseHeaders stands for the random order in which flyctl sends a check's headers.
func reverseHeaders(check object) {
	if headers := check.list("headers"); len(headers) > 0 {
		slices.Reverse(headers)
		check["headers"] = encode(headers)
	}
}
