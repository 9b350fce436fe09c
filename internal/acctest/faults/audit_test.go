package faults_test

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/scenario"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	lifecycle "github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
)

// tracked lists the objects in a state. attr reads an attribute by a path such as "machines.0.id".
func tracked(addresses []string, attr func(address, path string) string) []string {
	var objects []string
	for _, address := range addresses {
		add := func(kind, path string) bool {
			id := attr(address, path)
			if id != "" {
				objects = append(objects, kind+" "+id)
			}
			return id != ""
		}
		switch typeName, _, _ := strings.Cut(address, "."); typeName {
		case "fly_app":
			add("ip", "shared_ip_address")
		case "fly_machine_group":
			for i := 0; ; i++ {
				if !add("machine", fmt.Sprintf("machines.%d.id", i)) {
					break
				}
			}
		case "fly_deployment":
			for _, group := range []string{"web", "worker"} {
				count, _ := strconv.Atoi(attr(address, "process_groups."+group+".regions.ams")) // A group with no machines has no count.
				objects = append(objects, slices.Repeat([]string{member(group, "ams")}, count)...)
			}
		case "fly_egress_ip":
			add("ip", "v4")
			add("ip", "v6")
		case "fly_redis", "fly_tigris_bucket":
			add("add-on", "id")
		case "fly_machine", "fly_volume", "fly_ip", "fly_cert", "fly_postgres_cluster", "fly_token", "fly_network_policy":
			add(strings.TrimPrefix(typeName, "fly_"), "id")
		}
	}
	return objects
}

// member names a deployment's machine by its place, because state only counts those machines.
func member(group, region string) string { return "member of " + group + " in " + region }

func trackedBy(workspaces ...*acctest.InProcess) []string {
	var objects []string
	for _, w := range workspaces {
		objects = append(objects, tracked(slices.Collect(maps.Keys(w.State)), w.Attr)...)
	}
	return objects
}

// wantAllTracked fails unless Fly's apps hold each of the objects once, nothing else, and no lease.
// It leaves out a deployment's volumes, which are never in state.
func wantAllTracked(t *testing.T, env *acctest.Env, inState []string) {
	t.Helper()
	env.Fly.Settle()
	onFly := servicesOnFly(env)
	for _, app := range env.Fly.Apps() {
		for _, machine := range env.Fly.Machines(app.Name) {
			if machine.Metadata[fly.PlatformKey] != "" {
				onFly = append(onFly, member(machine.Metadata[fly.ProcessGroupKey], machine.Region))
			} else {
				onFly = append(onFly, "machine "+machine.ID)
			}
		}
		for _, volume := range env.Fly.Volumes(app.Name) {
			if volume.Name != scenario.DeployedVolume {
				onFly = append(onFly, "volume "+volume.ID)
			}
		}
		for _, policy := range env.Fly.NetworkPolicies(app.Name) {
			onFly = append(onFly, "network_policy "+policy.ID)
		}
		for _, ip := range env.Fly.IPs(app.Name) {
			onFly = append(onFly, "ip "+ip.Address)
		}
		for _, certificate := range env.Fly.Certificates(app.Name) {
			onFly = append(onFly, "cert "+certificate.Hostname)
		}
	}
	wantSame(t, "the objects on Fly, against those in state", onFly, inState)
	if leases := env.Fly.Leases(); len(leases) > 0 {
		t.Errorf("leases are left: %+v", leases)
	}
}

// snapshot describes the emulator's objects without their IDs, so that two runs can be compared.
type snapshot struct {
	objects []string
	// boots includes destroyed machines, so it shows any that booted twice or were created and removed again.
	boots []string
}

func takeSnapshot(env *acctest.Env) (p snapshot) {
	env.Fly.Settle()
	services, generalise := describeServices(env)
	p.objects = services
	add := func(format string, args ...any) {
		p.objects = append(p.objects, generalise.Replace(fmt.Sprintf(format, args...)))
	}
	for _, app := range env.Fly.Apps() {
		add("app in %s on %s with secrets %v", app.Org, app.Network, env.Fly.Secrets(app.Name))
		for _, m := range env.Fly.Machines(app.Name) {
			// These have random values, or count writes that a fault may have repeated.
			for _, key := range []string{lifecycle.CreateIDKey, lifecycle.FleetKey, lifecycle.UndoKey, lifecycle.ReplacesKey, lifecycle.SecretsVersionKey} {
				delete(m.Metadata, key)
			}
			delete(m.Metadata, lifecycle.SecretsKey)
			delete(m.Metadata, fly.ReleaseIDKey)
			add("machine %s %s in %s, cordoned %t, mounts %t, env %v, metadata %v, secrets %v",
				m.ImageDigest, m.State, m.Region, m.Cordoned, m.VolumeID != "", m.Env, m.Metadata, m.Secrets)
		}
		for _, m := range env.Fly.AllMachines(app.Name) {
			p.boots = append(p.boots, fmt.Sprintf("%s %v booted %d times", m.ImageDigest, m.Env, m.Boots))
		}
		for _, v := range env.Fly.Volumes(app.Name) {
			add("volume %s in %s, %d GB, kept %d days", v.Name, v.Region, v.SizeGB, v.SnapshotRetention)
		}
		for tag, digest := range env.Fly.PushedImages(app.Name) {
			add("image %s with the tag %s", digest, tag)
		}
		for _, ip := range env.Fly.IPs(app.Name) {
			add("ip %s in %s", ip.Type, ip.Region)
		}
		for _, policy := range env.Fly.NetworkPolicies(app.Name) {
			add("network policy %s for %s with %s", policy.Name, policy.Selector, policy.Rules)
		}
		for _, c := range env.Fly.Certificates(app.Name) {
			add("certificate %s, from Fly %t, own %q", c.Hostname, c.ACME, c.Fullchain)
		}
	}
	return p
}

func wantSame(t *testing.T, what string, got, want []string) {
	t.Helper()
	got, want = slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))
	if !slices.Equal(got, want) {
		t.Errorf("%s:\n  %s\nwant:\n  %s", what, strings.Join(got, "\n  "), strings.Join(want, "\n  "))
	}
}
