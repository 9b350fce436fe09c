package group_test

import (
	"encoding/json"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

const guestOf4GB = `{"cpu_kind": "shared", "cpus": 2, "memory_mb": 4096}`

// editByHand sets one top-level key of a machine's config.
func (s *site) editByHand(machine emulator.Machine, key, jsonValue string) {
	s.t.Helper()
	s.Must(s.Fly.EditMachineConfig(s.App, machine.ID, func(config map[string]json.RawMessage) { config[key] = json.RawMessage(jsonValue) }))
}

func TestBlueGreenSuccessorKeepsTheSizeThatTheGroupOmits(t *testing.T) {
	s := parallelSite(t)
	members := s.start(fleet("bluegreen", 2, v1, service))
	s.editByHand(members[1], "guest", guestOf4GB)

	s.tf.Must(fleet("bluegreen", 2, v2, service))
	s.wantAbleToServe(2, v2)
	acctest.WantEqual(t, "machines with 4 GB", s.countWith(`"memory_mb":4096`), 1)
}

func TestSizeThatTheGroupOmitsOutlastsScalingToZero(t *testing.T) {
	s := parallelSite(t)
	members := s.start(web(v1, "ams = 1"))
	s.editByHand(members[0], "guest", guestOf4GB)

	s.tf.Must(web(v1, "ams = 0"))
	s.tf.Must(web(v1, "ams = 1"))
	acctest.WantEqual(t, "machines with 4 GB", s.countWith(`"memory_mb":4096`), 1)
}
