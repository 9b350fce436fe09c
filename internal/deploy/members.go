package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy/plan"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
)

// ErrNotDeployed marks an app that has no machine of a deployment.
var ErrNotDeployed = errors.New("the app has no deployed machine")

// Members holds a deployment's members by process group, standbys included.
type Members map[string][]fly.Machine

// MembersAmong picks a deployment's members from a list of its app's machines.
func MembersAmong(machines []fly.Machine) Members {
	members := Members{}
	for _, live := range machines {
		if machine.OwnerOf(live) == machine.Deployment && kindOf(live) == plan.Member && !live.IsGone() {
			group := cmp.Or(live.ProcessGroup(), fly.ImplicitGroup)
			members[group] = append(members[group], live)
		}
	}
	return members
}

// membersNow lists a deployment's members, after any deploy of it that this process has under way.
func (d *Deployer) membersNow(ctx context.Context, app string) (Members, error) {
	unlock, err := d.fleets.Get(app, app).Acquire(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	observed, err := d.observeMachines(ctx, Deployment(app), nil)
	members := MembersAmong(observed.Machines)
	if err == nil && len(members) == 0 {
		err = ErrNotDeployed
	}
	return members, err
}

// Configs returns the configs of each group's members as far as their hosts show them, with those first that best show what the group has now.
func (m Members) Configs() map[string][]fly.Config {
	configs := map[string][]fly.Config{}
	for group, own := range m {
		for _, live := range slices.SortedStableFunc(slices.Values(own), compareAsModels) {
			if live.IsReachable() {
				configs[group] = append(configs[group], live.Config)
			}
		}
	}
	return configs
}

// Groups returns the names of the process groups, sorted.
func (m Members) Groups() []string { return slices.Sorted(maps.Keys(m)) }

// defaultGroup is the one that flyctl takes if none is named.
func (m Members) defaultGroup() string {
	if m[fly.ImplicitGroup] != nil {
		return fly.ImplicitGroup
	}
	return m.Groups()[0]
}

func (m Members) require(app, group string) error { return RequireGroup(app, group, m.Groups()) }

// RequireGroup returns an error unless a group is one of those that have machines.
func RequireGroup(app, group string, groups []string) error {
	if slices.Contains(groups, group) {
		return nil
	}
	return fmt.Errorf("the app %s has no machine in a process group %q.%s Its groups with machines are %s",
		app, group, fly.DidYouMean(group, groups), strings.Join(groups, ", "))
}

// secretsVersion returns the newest version of the secrets that a member was given.
func (m Members) secretsVersion() (version int64) {
	for _, own := range m {
		for _, live := range own {
			version = max(version, machine.MinSecretsVersionOf(live))
		}
	}
	return version
}
