// Package flyctl does to an emulated app what flyctl's commands do, so that tests can show that
// the provider and flyctl can share an app. It imports none of the provider's packages, and
// takes the results of flyctl's reading of a fly.toml as raw JSON.
package flyctl

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

const (
	flyctlVersion = "0.4.0"

	keyPlatform       = "fly_platform_version"
	keyGroup          = "fly_process_group"
	keyReleaseID      = "fly_release_id"
	keyReleaseVersion = "fly_release_version"
)

// object is a JSON object whose values are decoded only when they are needed.
type object map[string]json.RawMessage

// decode returns the zero value for JSON that is absent or has another shape.
func decode[T any](raw json.RawMessage) (value T) {
	_ = json.Unmarshal(raw, &value)
	return value
}

// objectOf returns an object that is never nil.
func objectOf(raw json.RawMessage) object {
	if decoded := decode[object](raw); decoded != nil {
		return decoded
	}
	return object{}
}

func encode[T any](value T) json.RawMessage {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("flyctl: encoding %T: %v", value, err))
	}
	return encoded
}

// set puts a value into the object under a key, and creates that object if it is absent.
func (o object) set(key, innerKey, value string) {
	inner := objectOf(o[key])
	inner[innerKey] = encode(value)
	o[key] = encode(inner)
}

func (o object) list(key string) []object { return decode[[]object](o[key]) }

// mountName returns the name of the volume that a machine config mounts, or "".
func (o object) mountName() string {
	if mounts := o.list("mounts"); len(mounts) > 0 {
		return decode[string](mounts[0]["name"])
	}
	return ""
}

func (o object) mount(volumeID string) {
	mounts := o.list("mounts")
	mounts[0]["volume"] = encode(volumeID)
	o["mounts"] = encode(mounts)
}

// definition is the part of a release's definition that the commands read.
type definition struct {
	Processes map[string]string `json:"processes"`
	Deploy    struct {
		Strategy string `json:"strategy"`
	} `json:"deploy"`
	Mounts []struct {
		Source             string `json:"source"`
		InitialSize        string `json:"initial_size"`
		SnapshotRetention  *int   `json:"snapshot_retention"`
		ScheduledSnapshots *bool  `json:"scheduled_snapshots"`
	} `json:"mounts"`
}

// groups returns the names of the process groups, in order.
func (d definition) groups() (names []string) {
	for name := range d.Processes {
		names = append(names, name)
	}
	if len(names) == 0 {
		return []string{"app"}
	}
	slices.Sort(names)
	return names
}

func (d definition) defaultGroup() string {
	if slices.Contains(d.groups(), "app") {
		return "app"
	}
	return d.groups()[0]
}

// session is one command's access to one app.
type session struct {
	fly *emulator.Server
	app string
}

func (s session) do(method, path string, body json.RawMessage) (json.RawMessage, error) {
	status, reply := s.fly.Do(method, path, body)
	if status/100 != 2 {
		return nil, fmt.Errorf("%s %s: HTTP %d: %s", method, path, status, reply)
	}
	return reply, nil
}

// write changes something inside the app, and waits until the change has taken effect.
func (s session) write(method, path string, body json.RawMessage) (object, error) {
	reply, err := s.do(method, "/v1/apps/"+s.app+path, body)
	s.fly.Settle()
	return decode[object](reply), err
}

func groupOf(m emulator.Machine, defaultGroup string) string {
	return cmp.Or(m.Metadata[keyGroup], m.Metadata["process_group"], defaultGroup)
}

func isManaged(m emulator.Machine) bool {
	group := groupOf(m, "")
	return m.Metadata[keyPlatform] == "v2" && m.State != "destroying" && group != "fly_app_release_command" && group != "fly_app_console"
}

func (s session) managed() []emulator.Machine {
	return slices.DeleteFunc(s.fly.Machines(s.app), func(m emulator.Machine) bool { return !isManaged(m) })
}

type launch struct {
	Config            object `json:"config"`
	Region            string `json:"region,omitempty"`
	SkipLaunch        bool   `json:"skip_launch,omitempty"`
	MinSecretsVersion int    `json:"min_secrets_version,omitempty"`
}

// successor returns the request that gives a machine a config, and leaves it stopped if it is stopped.
func successor(m emulator.Machine, config object) launch {
	running := slices.Contains([]string{"started", "starting", "failed"}, m.State)
	return launch{Config: config, Region: m.Region, SkipLaunch: !running || len(decode[[]string](config["standbys"])) > 0}
}

// send updates a machine, or creates one if the ID is empty. It fails if a machine that it boots is not healthy.
func (s session) send(id string, request launch) (string, error) {
	reply, err := s.write(http.MethodPost, strings.TrimSuffix("/machines/"+id, "/"), encode(request))
	if err != nil {
		return "", err
	}
	id = decode[string](reply["id"])
	healthy := slices.ContainsFunc(s.fly.Machines(s.app), func(m emulator.Machine) bool {
		return m.ID == id && m.Healthy && m.InstanceID == decode[string](reply["instance_id"])
	})
	if !request.SkipLaunch && !healthy {
		return id, fmt.Errorf("machine %s did not become healthy", id)
	}
	return id, nil
}

func (s session) destroy(id string) error {
	_, err := s.write(http.MethodDelete, "/machines/"+id+"?force=true", nil)
	return err
}

// freeVolumes returns the IDs of the unattached volumes of a name. An empty region stands for any.
func (s session) freeVolumes(name, region string) (ids []string) {
	for _, v := range s.fly.Volumes(s.app) {
		if v.Name == name && v.AttachedMachineID == "" && (region == "" || v.Region == region) {
			ids = append(ids, v.ID)
		}
	}
	return ids
}

// createVolume creates a volume with the settings that the definition has for its name.
func (s session) createVolume(d definition, name, region string) error {
	body := object{"name": encode(name), "region": encode(region), "size_gb": encode(1), "encrypted": encode(true)}
	for _, mount := range d.Mounts {
		if mount.Source != name {
			continue
		}
		size, err := gigabytes(cmp.Or(mount.InitialSize, "1"))
		if err != nil {
			return err
		}
		body["size_gb"], body["snapshot_retention"], body["auto_backup_enabled"] = encode(size), encode(mount.SnapshotRetention), encode(mount.ScheduledSnapshots)
	}
	_, err := s.write(http.MethodPost, "/volumes", encode(body))
	return err
}

func gigabytes(size string) (int, error) {
	size = strings.ToLower(size)
	number, err := strconv.ParseFloat(strings.TrimRight(size, " mgib"), 64)
	if strings.Contains(size, "m") {
		number /= 1024
	}
	return max(int(number), 1), err
}

// create makes a machine, and gives it a free volume if it has a mount.
func (s session) create(request launch) (string, error) {
	if name := request.Config.mountName(); name != "" {
		free := s.freeVolumes(name, request.Region)
		if len(free) == 0 {
			return "", fmt.Errorf("a new machine needs an unattached volume named %q in the region %q", name, request.Region)
		}
		request.Config.mount(free[0])
	}
	return s.send("", request)
}

type release struct {
	ID      string `json:"id"`
	Version int    `json:"version"`
}

// stamp writes the release's metadata into a machine config.
func (r release) stamp(config object) {
	config.set("metadata", keyReleaseID, r.ID)
	config.set("metadata", keyReleaseVersion, strconv.Itoa(r.Version))
	config.set("metadata", "fly_flyctl_version", flyctlVersion)
}

// inRelease creates a release, runs the work, and records how that ended.
func (s session) inRelease(image string, stored json.RawMessage, work func(release) error) error {
	strategy := strings.ToUpper(cmp.Or(decode[definition](stored).Deploy.Strategy, "rolling"))
	reply, err := s.do(http.MethodPost, "/api/v1/releases", encode(object{
		"app_name": encode(s.app), "image": encode(image), "strategy": encode(strategy), "definition": stored, "build_id": encode(0),
	}))
	if err != nil {
		return err
	}
	created := decode[release](objectOf(reply)["release"])
	path := "/api/v1/releases/" + created.ID
	if _, err := s.do(http.MethodPatch, path, encode(object{"status": encode("running"), "metadata": nil})); err != nil {
		return err
	}
	status, info := "complete", map[string]string{"flyctl_version": flyctlVersion, "error": ""}
	if err = work(created); err != nil {
		status, info["error"] = "failed", err.Error()
	}
	_, finishErr := s.do(http.MethodPatch, path, encode(object{"status": encode(status), "metadata": encode(object{"post_deployment_info": encode(info)})}))
	return cmp.Or(err, finishErr)
}

// currentRelease returns the release whose definition is the remote config.
func (s session) currentRelease() (emulator.ReleaseRecord, error) {
	reply, err := s.do(http.MethodGet, "/api/v1/apps/"+s.app+"/releases/current", nil)
	if err != nil {
		return emulator.ReleaseRecord{}, fmt.Errorf("the app has no stored definition: %w", err)
	}
	for _, record := range s.fly.Releases(s.app) {
		if record.ID == decode[release](reply).ID && len(objectOf(record.Definition)) > 0 {
			return record, nil
		}
	}
	return emulator.ReleaseRecord{}, fmt.Errorf("the app %s has no stored definition", s.app)
}
