package machine

import (
	"context"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/fake"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/volume"
)

var policy = fake.Policy()

// fakeAPI scripts the calls that creates, mounts and metadata need. Any other call panics.
type fakeAPI struct {
	unscripted
	*fake.API
}

// unscripted holds the interfaces one level down, so that the methods of fake.API take precedence.
type unscripted struct {
	API
	volumeAPI
}

type volumeAPI interface{ volume.API }

func newManager(api *fake.API) *Manager {
	return New(fakeAPI{API: api}, policy, volume.New(fakeAPI{API: api}, policy), DefaultCrashWatch)
}

func (f fakeAPI) CreateMachine(_ context.Context, _ string, request fly.MachineRequest) (fly.Machine, error) {
	return fake.Write[fly.Machine](f.API, "Create", request.Config.MetadataValue(CreateIDKey), request.Region, request.Config.Mount().Volume)
}

func (f fakeAPI) GetMachine(_ context.Context, _, id string) (fly.Machine, error) {
	return fake.Read[fly.Machine](f.API, "Get", id)
}

func (f fakeAPI) ListMachines(_ context.Context, _ string, filter fly.MachineFilter) ([]fly.Machine, error) {
	if filter.IncludeDeleted {
		return fake.List[fly.Machine](f.API, "ListWithDeleted", filter.Metadata[CreateIDKey])
	}
	return fake.List[fly.Machine](f.API, "List")
}

func (f fakeAPI) SetMetadata(_ context.Context, _ fly.MachineRef, key, value string) error {
	return f.Do("SetMetadata", key, value)
}

func (f fakeAPI) DeleteMetadata(_ context.Context, _ fly.MachineRef, key string) error {
	return f.Do("DeleteMetadata", key)
}

func (f fakeAPI) ListVolumes(context.Context, string) ([]fly.Volume, error) {
	return fake.List[fly.Volume](f.API, "ListVolumes")
}

func (f fakeAPI) GetVolume(_ context.Context, _, id string) (fly.Volume, error) {
	return fake.Read[fly.Volume](f.API, "GetVolume", id)
}
