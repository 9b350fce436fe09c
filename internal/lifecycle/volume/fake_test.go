package volume_test

import (
	"context"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/fake"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/volume"
)

var policy = fake.Policy()

type fakeAPI struct{ *fake.API }

func newManager(api *fake.API) *volume.Manager { return volume.New(fakeAPI{api}, policy) }

// data returns a volume named "data", which is attached to a machine unless that is "".
func data(id, machine string) fly.Volume {
	return fly.Volume{ID: id, Name: "data", Region: "ams", SizeGB: 1, State: fly.VolumeCreated, AttachedMachineID: machine, CreatedAt: "2025-06-01T00:00:00Z"}
}

func inState(v fly.Volume, state fly.VolumeState) fly.Volume {
	v.State = state
	return v
}

func (f fakeAPI) CreateVolume(context.Context, string, fly.VolumeRequest) (fly.Volume, error) {
	return fake.Write[fly.Volume](f.API, "Create")
}

func (f fakeAPI) GetVolume(_ context.Context, _, id string) (fly.Volume, error) {
	return fake.Read[fly.Volume](f.API, "Get", id)
}

func (f fakeAPI) ListVolumes(context.Context, string) ([]fly.Volume, error) {
	return fake.List[fly.Volume](f.API, "List")
}

func (f fakeAPI) SetVolumeBackups(context.Context, string, string, fly.VolumeBackups) error {
	return f.Do("SetBackups")
}

func (f fakeAPI) ExtendVolume(_ context.Context, _, _ string, sizeGB int64) (bool, error) {
	return fake.Write[bool](f.API, "Extend", sizeGB)
}

func (f fakeAPI) DeleteVolume(context.Context, string, string) error { return f.Do("Delete") }

func (f fakeAPI) ListSnapshots(context.Context, string, string) ([]fly.Snapshot, error) {
	return fake.List[fly.Snapshot](f.API, "ListSnapshots")
}

func (f fakeAPI) CreateSnapshot(context.Context, string, string) error { return f.Do("CreateSnapshot") }

func (f fakeAPI) GetMachine(_ context.Context, _, id string) (fly.Machine, error) {
	return fake.Read[fly.Machine](f.API, "GetMachine", id)
}

func (f fakeAPI) MachineHistory(_ context.Context, _, id string) ([]fly.Config, error) {
	return fake.List[fly.Config](f.API, "History", id)
}
