package volume

import (
	"reflect"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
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

type computeModel struct {
	CPUType          types.String `tfsdk:"cpu_type"`
	CPUs             types.Int64  `tfsdk:"cpus"`
	Memory           types.Int64  `tfsdk:"memory"`
	GPUKind          types.String `tfsdk:"gpu_kind"`
	GPUs             types.Int64  `tfsdk:"gpus"`
	HostDedicationID types.String `tfsdk:"host_dedication_id"`
}

func (m model) describe() string {
	label := m.Name.ValueString()
	if framework.IsSet(m.ID) {
		label = strings.TrimSpace(label + " (" + m.ID.ValueString() + ")")
	}
	return "the volume " + label + " of the app " + m.App.ValueString()
}

// fromAPI sets the model from the API. name, region and size keep the values that the user wrote,
// unless there are none, as in an import. size is lowered if the volume is smaller.
func (m *model) fromAPI(volume fly.Volume) {
	if m.Name.IsNull() {
		m.Name, m.Region, m.Size = types.StringValue(volume.Name), types.StringValue(volume.Region), types.Int64Value(volume.SizeGB)
	}
	m.Size = types.Int64Value(min(m.Size.ValueInt64(), volume.SizeGB))
	m.ID, m.Zone = types.StringValue(volume.ID), types.StringValue(volume.Zone)
	m.CurrentRegion, m.CurrentSize = types.StringValue(volume.Region), types.Int64Value(volume.SizeGB)
	m.Encrypted, m.AutoBackupEnabled = types.BoolValue(volume.Encrypted), types.BoolValue(volume.AutoBackupEnabled)
	m.SnapshotRetention = types.Int64Value(volume.SnapshotRetention)
}

// matches reports whether fromAPI would change nothing.
func (m model) matches(volume fly.Volume) bool {
	now := m
	now.fromAPI(volume)
	return reflect.DeepEqual(now, m)
}

// setUnknowns sets the attributes that the plan left unknown.
func (m *model) setUnknowns(volume fly.Volume) {
	now := *m
	now.fromAPI(volume)
	framework.SetIfUnknown(&m.ID, now.ID)
	framework.SetIfUnknown(&m.Zone, now.Zone)
	framework.SetIfUnknown(&m.CurrentRegion, now.CurrentRegion)
	framework.SetIfUnknown(&m.CurrentSize, now.CurrentSize)
	framework.SetIfUnknown(&m.Encrypted, now.Encrypted)
	framework.SetIfUnknown(&m.SnapshotRetention, now.SnapshotRetention)
	framework.SetIfUnknown(&m.AutoBackupEnabled, now.AutoBackupEnabled)
}

// toAPI returns the request that creates the volume. compute is nil if the attribute is not set.
func (m model) toAPI(compute *computeModel) fly.VolumeRequest {
	request := fly.VolumeRequest{
		Name: m.Name.ValueString(), Region: m.Region.ValueString(), SizeGB: m.Size.ValueInt64(),
		VolumeBackups: m.backups(), Encrypted: boolIfSet(m.Encrypted), RequireUniqueZone: boolIfSet(m.RequireUniqueZone),
		SnapshotID: m.SnapshotID.ValueString(), SourceVolumeID: m.SourceVolumeID.ValueString(),
	}
	if compute != nil {
		request.Compute = &fly.Guest{
			CPUKind: compute.CPUType.ValueString(), CPUs: compute.CPUs.ValueInt64(), MemoryMB: compute.Memory.ValueInt64(),
			GPUKind: compute.GPUKind.ValueString(), GPUs: compute.GPUs.ValueInt64(), HostDedicationID: compute.HostDedicationID.ValueString(),
		}
	}
	return request
}

func (m model) backups() fly.VolumeBackups {
	backups := fly.VolumeBackups{AutoBackupEnabled: boolIfSet(m.AutoBackupEnabled)}
	if framework.IsSet(m.SnapshotRetention) {
		backups.SnapshotRetention = m.SnapshotRetention.ValueInt64Pointer()
	}
	return backups
}

func boolIfSet(flag types.Bool) *bool {
	if flag.IsUnknown() {
		return nil
	}
	return flag.ValueBoolPointer()
}
