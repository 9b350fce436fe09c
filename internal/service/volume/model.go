package volume

import (
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/tfconv"
)

type model struct {
	App                types.String   `tfsdk:"app"`
	Name               types.String   `tfsdk:"name"`
	Region             types.String   `tfsdk:"region"`
	Size               types.Int64    `tfsdk:"size"`
	Encrypted          types.Bool     `tfsdk:"encrypted"`
	SnapshotRetention  types.Int64    `tfsdk:"snapshot_retention"`
	AutoBackupEnabled  types.Bool     `tfsdk:"auto_backup_enabled"`
	RequireUniqueZone  types.Bool     `tfsdk:"require_unique_zone"`
	SnapshotID         types.String   `tfsdk:"snapshot_id"`
	SourceVolumeID     types.String   `tfsdk:"source_volume_id"`
	Compute            types.Object   `tfsdk:"compute"`
	DeletionProtection types.Bool     `tfsdk:"deletion_protection"`
	ID                 types.String   `tfsdk:"id"`
	Zone               types.String   `tfsdk:"zone"`
	CurrentRegion      types.String   `tfsdk:"current_region"`
	CurrentSize        types.Int64    `tfsdk:"current_size"`
	Timeouts           timeouts.Value `tfsdk:"timeouts"`
}

func (m model) identity() tfconv.Identity {
	return tfconv.Identity{App: m.App.ValueString(), ID: m.ID.ValueString()}
}

func (m model) describe() string {
	label := m.Name.ValueString()
	if tfconv.IsSet(m.ID) {
		label = strings.TrimSpace(label + " (" + m.ID.ValueString() + ")")
	}
	return "the volume " + label + " of the app " + m.App.ValueString()
}

// refresh takes Fly's values. name, region and size stay as the user wrote them,
// unless there is nothing written, as at an import.
func (m *model) refresh(volume fly.Volume) {
	if m.Name.IsNull() {
		m.Name, m.Region, m.Size = types.StringValue(volume.Name), types.StringValue(volume.Region), types.Int64Value(volume.SizeGB)
	}
	m.Size = types.Int64Value(min(m.Size.ValueInt64(), volume.SizeGB))
	m.ID, m.Zone = types.StringValue(volume.ID), types.StringValue(volume.Zone)
	m.CurrentRegion, m.CurrentSize = types.StringValue(volume.Region), types.Int64Value(volume.SizeGB)
	m.Encrypted, m.AutoBackupEnabled = types.BoolValue(volume.Encrypted), types.BoolValue(volume.AutoBackupEnabled)
	m.SnapshotRetention = types.Int64Value(volume.SnapshotRetention)
}

// fill answers what the plan left unknown.
func (m *model) fill(volume fly.Volume) {
	now := *m
	now.refresh(volume)
	tfconv.Fill(&m.ID, now.ID)
	tfconv.Fill(&m.Zone, now.Zone)
	tfconv.Fill(&m.CurrentRegion, now.CurrentRegion)
	tfconv.Fill(&m.CurrentSize, now.CurrentSize)
	tfconv.Fill(&m.Encrypted, now.Encrypted)
	tfconv.Fill(&m.SnapshotRetention, now.SnapshotRetention)
	tfconv.Fill(&m.AutoBackupEnabled, now.AutoBackupEnabled)
}

func (m model) request() fly.VolumeRequest {
	request := fly.VolumeRequest{
		Name: m.Name.ValueString(), Region: m.Region.ValueString(), SizeGB: m.Size.ValueInt64(),
		VolumeBackups: m.backups(), Encrypted: flagIfSet(m.Encrypted), RequireUniqueZone: flagIfSet(m.RequireUniqueZone),
		SnapshotID: m.SnapshotID.ValueString(), SourceVolumeID: m.SourceVolumeID.ValueString(),
	}
	if compute := m.Compute.Attributes(); len(compute) > 0 {
		text := func(name string) string { return compute[name].(types.String).ValueString() }
		number := func(name string) int64 { return compute[name].(types.Int64).ValueInt64() }
		request.Compute = &fly.Guest{
			CPUKind: text("cpu_type"), CPUs: number("cpus"), MemoryMB: number("memory"),
			GPUKind: text("gpu_kind"), GPUs: number("gpus"), HostDedicationID: text("host_dedication_id"),
		}
	}
	return request
}

func (m model) backups() fly.VolumeBackups {
	backups := fly.VolumeBackups{AutoBackupEnabled: flagIfSet(m.AutoBackupEnabled)}
	if tfconv.IsSet(m.SnapshotRetention) {
		backups.SnapshotRetention = m.SnapshotRetention.ValueInt64Pointer()
	}
	return backups
}

func flagIfSet(flag types.Bool) *bool {
	if flag.IsUnknown() {
		return nil
	}
	return flag.ValueBoolPointer()
}
