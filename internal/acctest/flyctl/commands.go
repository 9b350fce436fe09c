package flyctl

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// ScaleCount does what "fly scale count GROUP=COUNT --region REGION" does. It destroys the
// newest machines first. Unlike flyctl, it cannot build the first machine of an empty group.
func ScaleCount(fly *emulator.Server, app, group, region string, count int) error {
	s := session{fly, app}
	if count < 0 || region == "" {
		return errors.New("scaling needs a region and a count that is not negative")
	}
	if len(fly.Releases(app)) == 0 {
		return errors.New("this app has no complete releases")
	}
	current, err := s.currentRelease()
	if err != nil {
		return err
	}
	remote := decode[definition](current.Definition)
	if !slices.Contains(remote.groups(), group) {
		return fmt.Errorf("the process group %q is not in the app's configuration", group)
	}
	members := slices.DeleteFunc(s.managed(), func(m emulator.Machine) bool { return groupOf(m, remote.defaultGroup()) != group })
	if len(members) == 0 && count > 0 {
		return fmt.Errorf("the process group %q has no machine to clone", group)
	}
	local := slices.DeleteFunc(slices.Clone(members), func(m emulator.Machine) bool { return m.Region != region })
	for _, m := range local[min(count, len(local)):] {
		if err := s.destroy(m.ID); err != nil {
			return err
		}
	}
	for range count - len(local) {
		config := objectOf(members[0].Config)
		delete(config, "standbys")
		if name := config.mountName(); name != "" && len(s.freeVolumes(name, region)) == 0 {
			if err := s.createVolume(remote, name, region); err != nil {
				return err
			}
		}
		if _, err := s.create(launch{Config: config, Region: region}); err != nil {
			return err
		}
	}
	return nil
}

// ScaleMemory does what "fly scale memory" does to a group, whether its machines are managed or not.
func ScaleMemory(fly *emulator.Server, app, group string, megabytes int) error {
	s := session{fly, app}
	members := slices.DeleteFunc(fly.Machines(app), func(m emulator.Machine) bool { return groupOf(m, "") != group })
	if len(members) == 0 {
		return fmt.Errorf("the process group %q has no machines", group)
	}
	for _, m := range members {
		config := objectOf(m.Config)
		guest := objectOf(config["guest"])
		guest["memory_mb"] = encode(megabytes)
		config["guest"] = encode(guest)
		if _, err := s.send(m.ID, successor(m, config)); err != nil {
			return err
		}
	}
	return nil
}

// SetSecrets does what "fly secrets set" does, with updates in place under any strategy. It is
// stricter than flyctl: it fails unless a stored definition has every managed machine's group.
func SetSecrets(fly *emulator.Server, app string, values map[string]string) error {
	s := session{fly, app}
	current, err := s.currentRelease()
	if err != nil {
		return err
	}
	remote, machines := decode[definition](current.Definition), s.managed()
	for _, m := range machines {
		if group := groupOf(m, remote.defaultGroup()); !slices.Contains(remote.groups(), group) {
			return fmt.Errorf("the process group %q of machine %s is not in the app's configuration", group, m.ID)
		}
	}
	written, err := s.write(http.MethodPost, "/secrets", encode(object{"values": encode(values)}))
	if err != nil {
		return err
	}
	return s.inRelease(current.Image, current.Definition, func(created release) error {
		for _, m := range machines {
			request := successor(m, objectOf(m.Config))
			request.MinSecretsVersion = decode[int](written["version"])
			created.stamp(request.Config)
			if _, err := s.send(m.ID, request); err != nil {
				return err
			}
		}
		return nil
	})
}

// Status returns the machines that "fly status" lists.
func Status(fly *emulator.Server, app string) ([]emulator.Machine, error) {
	s := session{fly, app}
	if _, err := s.do(http.MethodGet, "/v1/apps/"+app, nil); err != nil {
		return nil, err
	}
	machines := s.managed()
	for _, m := range machines {
		if version := m.Metadata[keyReleaseVersion]; version != "" {
			if _, err := strconv.Atoi(version); err != nil {
				return nil, fmt.Errorf("the release version of machine %s: %w", m.ID, err)
			}
		}
	}
	return machines, nil
}
