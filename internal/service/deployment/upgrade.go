package deployment

import (
	"cmp"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy/plan"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/fleet"
)

// stateBeforeRecords is the private state of the first version that had fly_deployment. Its hashes are those of fingerprint version 1.
type stateBeforeRecords struct {
	Applied struct {
		Groups         map[string]fly.Fingerprint `json:"groups"`
		DefaultGroup   string                     `json:"default_group"`
		Definition     string                     `json:"definition"`
		ReleaseCommand string                     `json:"release_command"`
	} `json:"applied"`
	// Seen holds the machines, by what they have in common.
	Seen []struct {
		Group            string          `json:"group"`
		Image            string          `json:"image"`
		Digest           string          `json:"digest"`
		Fields           fly.Fingerprint `json:"fields"`
		VolumeName       string          `json:"volume_name"`
		HostDedicationID string          `json:"host_dedication_id"`
		HasServices      bool            `json:"has_services"`
		ReleaseCommand   string          `json:"release_command"`
		Machines         []struct {
			ID            string `json:"id"`
			Name          string `json:"name"`
			Region        string `json:"region"`
			Volume        string `json:"volume"`
			Release       int64  `json:"release"`
			IsStarted     bool   `json:"started"`
			IsStandby     bool   `json:"standby"`
			IsUnreachable bool   `json:"unreachable"`
		} `json:"machines"`
	} `json:"seen"`
	IsMidDeploy bool `json:"mid_deploy"`
	IsStale     bool `json:"stale"`
}

// upgrade returns what the old private state and the attributes tell of the fleet.
func (old stateBeforeRecords) upgrade(state model) fleet.State {
	const fingerprintVersion = 1
	image := fly.RunningImage{Reference: fleet.FirstImage(state.Image), Digest: state.ImageDigest.ValueString()}
	record := plan.Record{Image: image, ReleaseVersion: state.ReleaseVersion.ValueInt64(), Applied: plan.Applied{
		Version: fingerprintVersion, Groups: old.Applied.Groups, DefaultGroup: old.Applied.DefaultGroup, Image: image,
		Definition: old.Applied.Definition, ReleaseCommand: old.Applied.ReleaseCommand,
		HasReleaseCommand: old.Applied.ReleaseCommand != "" && old.Applied.ReleaseCommand != fly.Hash([]string(nil)),
	}}
	// A create that failed has a config, and has applied nothing.
	record.IsFirstDeploy = old.Applied.Groups == nil && !state.Config.IsNull() && (old.IsStale || old.Seen != nil || state.Image.IsNull())

	snapshot := plan.Snapshot{Version: fingerprintVersion, IsStale: old.IsStale || old.IsMidDeploy}
	for _, variant := range old.Seen {
		var shape string
		if variant.Fields != nil {
			shape = snapshot.AddShape(plan.Shape{
				Image: fly.RunningImage{Reference: variant.Image, Digest: variant.Digest}, Fields: variant.Fields,
				Guest: fly.Guest{HostDedicationID: variant.HostDedicationID}, HasServices: variant.HasServices,
			}, nil)
		}
		for _, seen := range variant.Machines {
			m := plan.Machine{
				ID: seen.ID, Name: seen.Name, Region: seen.Region, Group: variant.Group, Shape: shape,
				IsStarted: seen.IsStarted, IsStandby: seen.IsStandby, Volume: seen.Volume, VolumeName: variant.VolumeName,
				ReleaseVersion: seen.Release, ReleaseKey: variant.ReleaseCommand,
			}
			if seen.IsUnreachable {
				m.Status = plan.Unreachable
			} else if !seen.IsStarted {
				m.Status = plan.Stopped
			}
			snapshot.Machines = append(snapshot.Machines, m)
		}
	}
	record.Applied.DefaultGroup = cmp.Or(record.Applied.DefaultGroup, defaultGroupOf(fleet.State{}))
	return fleet.State{Snapshot: snapshot, Record: record}
}
