package appconfig

import (
	"cmp"
	"errors"
	"fmt"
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
		content, ok := l.readReferred(key, text)
		if !ok {
			return fly.Config{}
		}
		text = string(content)
	default:
		l.refuse("%s must be a JSON object, or the path of a .json file", key)
		return fly.Config{}
	}
	text, err := plainText(text)
	if err != nil {
		l.refuse("%s names a file that %v", key, err)
		return fly.Config{}
	}
	tree, err := parseJSON(text, l.limits.file)
	if _, isOverLimit := errors.AsType[limitError](err); isOverLimit {
		l.refuse("%s %v", key, err)
		return fly.Config{}
	}
	if err != nil {
		l.refuse("%s is not valid JSON: %v", key, err)
		return fly.Config{}
	}
	if tree == nil {
		l.refuse("%s must hold a JSON object", key)
		return fly.Config{}
	}
	config := fly.Config(tree)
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
		l.refuse("container must be the name of one of machine_config.containers")
	}
	containers[max(0, named(cmp.Or(l.Container, fly.ImplicitGroup)))].Set(DeployedImage, "image")
	for i, container := range containers {
		place := entryOf("machine_config.containers", i)
		if container.String("image") == "" {
			l.refuse("%s needs an image; only one gets the deployed image", place)
		}
		for j, entry := range container.Objects("files") {
			if path := entry.String("local_path"); path != "" {
				entry.Set(l.readBase64(fmt.Sprintf("local_path in %s in %s", entryOf("files", j), place), path), "raw_value")
			}
			entry.Set(nil, "local_path")
		}
	}
}
