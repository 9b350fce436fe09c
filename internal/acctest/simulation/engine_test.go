package simulation

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/volume"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

// engineSubject deploys two process groups with the deploy package, as a resource for a whole app would.
type engineSubject struct {
	world *world
	// deployed is the configuration of the last deploy that worked.
	deployed wanted
	// secret is the value that was last sent to Fly, and version and deployedVersion count its changes.
	secret                   string
	version, deployedVersion int64
	members                  []string
}

func (s *engineSubject) clone() subject {
	copied := *s
	return &copied
}

func (s *engineSubject) connect(r *run) (*fly.Client, *deploy.Deployer) {
	token, tokenErr := fly.ParseToken(r.token)
	endpoint, endpointErr := fly.ParseEndpoint(s.world.fly.URL())
	must(errors.Join(tokenErr, endpointErr))
	client := fly.New(fly.Options{Token: token, Endpoint: endpoint, MaxRetries: fly.DefaultMaxRetries, Timing: fly.DefaultTiming(), Transport: r})
	policy := retry.PolicyOf(client)
	volumes := volume.New(client, policy)
	return client, deploy.New(machine.New(client, policy, volumes, machine.DefaultCrashWatch), volumes, policy, func(_ context.Context, message string) {
		s.world.logf("%s %s", r.token, message)
	})
}

func (s *engineSubject) fleet() deploy.Fleet {
	return deploy.Fleet{App: app, Name: app, Selector: map[string]string{"fleet": app}, GroupKey: groupKey, Known: s.members}
}

func (s *engineSubject) apply(ctx context.Context, r *run) error {
	client, deployer := s.connect(r)
	if r.wanted.Secret != s.secret {
		s.secret = "" // It is not known until Fly has answered.
		written, err := client.WriteSecrets(ctx, app, map[string]string{"S": r.wanted.Secret}, nil)
		if err != nil {
			return err
		}
		s.secret, s.version = r.wanted.Secret, written.Version
	}
	locked, err := deployer.Lock(ctx, s.fleet(), deployTimeout)
	if err != nil {
		return err
	}
	defer locked.Unlock(ctx)
	result, err := locked.Deploy(ctx, s.spec(r.wanted, locked.Members()))
	if err != nil || r.killed.Load() {
		return errors.Join(err, errors.New(result.Aftermath))
	}
	s.deployed, s.deployedVersion, s.members = r.wanted, s.version, nil
	for _, member := range result.Members {
		s.members = append(s.members, member.ID)
	}
	return nil
}

func (s *engineSubject) plan(ctx context.Context, r *run) (string, error) {
	_, deployer := s.connect(r)
	observed, err := deployer.Observe(ctx, s.fleet())
	if err != nil {
		return "", err
	}
	plan, err := deploy.NewPlan(s.fleet(), s.spec(r.wanted, observed.Members), observed)
	for _, group := range plan.Groups {
		if len(group.Add)+len(group.Update)+len(group.UpdateIdle)+len(group.Remove) > 0 || group.AddStandby || group.Canary != nil {
			return fmt.Sprintf("%+v", group), err
		}
		for _, standby := range group.Standbys {
			watchesAMember := slices.ContainsFunc(group.Keep, func(m fly.Machine) bool { return slices.Contains(standby.Machine.Config.Standbys(), m.ID) })
			if !watchesAMember || !standby.Machine.PinnedConfig().Equal(standby.Config) {
				return fmt.Sprintf("the standby %s is out of date", standby.Machine.ID), err
			}
		}
	}
	return "", err
}

func (s *engineSubject) spec(w wanted, members []fly.Machine) deploy.Spec {
	shape := s.world.Shape
	webJSON, workerJSON := fmt.Sprintf(`"services": [{"protocol": "tcp", "internal_port": 80, "autostart": %t, "autostop": %[1]t}]`, shape.Autostop), `"metadata": {}`
	spec := deploy.Spec{
		Strategy: w.Strategy, RollBack: w.RollBack, HealthTimeout: healthTimeout, Reboot: s.version != s.deployedVersion, MinSecretsVersion: s.version,
		Groups: []deploy.Group{{Name: web, Regions: w.Regions}, {Name: worker, Regions: map[string]int{"ams": w.Workers}, Standby: shape.Standby}},
	}
	if shape.Volumes {
		workerJSON, spec.Groups[1].Volume = `"mounts": [{"name": "data", "path": "/data"}]`, &fly.VolumeRequest{Name: "data", SizeGB: 1}
	}
	edit := func(config fly.Config) fly.Config {
		if !fly.ImageSatisfies(config.Image(), w.Image) {
			config.SetImage(w.Image)
		}
		config.SetEnv("V", w.Env)
		config.SetMetadata("label", w.Label)
		return config
	}
	for i, base := range []string{webJSON, workerJSON} {
		group := &spec.Groups[i]
		if shape.Checks {
			base += `, "checks": {"a": {"type": "tcp", "port": 80}, "b": {"type": "tcp", "port": 81}}`
		}
		must(json.Unmarshal([]byte("{"+base+"}"), &group.Base))
		group.Base, group.Configs, group.MaxUnavailable = edit(group.Base), map[string]fly.Config{}, w.MaxUnavailable
		group.Changed = w.Image != s.deployed.Image || w.Env != s.deployed.Env || w.Label != s.deployed.Label
		for _, member := range members {
			if member.IsReachable() && member.Metadata(groupKey) == group.Name {
				group.Configs[member.ID] = edit(member.PinnedConfig())
			}
		}
	}
	if w.Release && w.Image != s.deployed.Image {
		spec.Release = &deploy.Release{Config: spec.Groups[0].Base.Clone()}
		spec.Release.Config.RunOnce([]string{"migrate"})
		spec.Release.Config.SetEnv("RELEASE_COMMAND", "1")
	}
	return spec
}
