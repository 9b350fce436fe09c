package appconfig

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// DeployedImage stands for the deployed image in a container.
const DeployedImage = "."

// baseConfig returns the config in machine_config, on top of which the file's other keys go.
func (l *loader) baseConfig() fly.Config {
	const key = "machine_config"
	text := strings.TrimSpace(cmp.Or(l.Experimental.MachineConfig, l.MachineConfig))
	switch {
	case text == "":
		return fly.Config{}
	case strings.HasPrefix(text, "{"):
	case strings.HasSuffix(text, ".json"):
		problems := len(l.problems)
		if text = string(l.read(key, text)); len(l.problems) > problems {
			return fly.Config{}
		}
	default:
		l.refuse("%s must be a JSON object, or the path of a .json file", key)
		return fly.Config{}
	}
	data, err := plainText(text)
	if err != nil {
		l.refuse("%s names a file that %v", key, err)
		return fly.Config{}
	}
	var config fly.Config
	if err := withJSONLine(data, json.Unmarshal(data, &config)); err != nil || config == nil {
		l.refuse("%s must hold a JSON object (%v)", key, err)
		return fly.Config{}
	}
	l.completeContainers(config.JSON().Objects("containers"))
	l.dropUnknownKeys(config.JSON(), machineConfigKeys(), key+".")
	return config
}

// completeContainers gives one container the deployed image, and reads the files that containers name.
func (l *loader) completeContainers(containers []fly.Object) {
	if len(containers) == 0 {
		return
	}
	named := func(name string) int {
		return slices.IndexFunc(containers, func(container fly.Object) bool { return container.String("name") == name })
	}
	if l.Container != "" && named(l.Container) < 0 {
		l.refuse("container is %q, and machine_config has no container of that name", l.Container)
	}
	containers[max(0, named(cmp.Or(l.Container, ImplicitGroup)))].Set(DeployedImage, "image")
	for _, container := range containers {
		if container.String("image") == "" {
			l.refuse("the container %q in machine_config needs an image; only one gets the deployed image", container.String("name"))
		}
		for _, entry := range container.Objects("files") {
			if path := entry.String("local_path"); path != "" {
				entry.Set(l.readBase64("the local_path of a container's file", path), "raw_value")
			}
			entry.Set(nil, "local_path")
		}
	}
}
