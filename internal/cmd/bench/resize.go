package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// resize changes the state and the configuration to have count machines. It seeds copies of the first
// machine, or removes the last ones from state. An apply of thousands of machines would take minutes,
// while the CLI rewrites its state. The state is edited as raw JSON in a fly.Object.
func (s testbed) resize(count int) {
	var state fly.Object
	text, err := os.ReadFile(filepath.Join(s.workspace.Dir, "terraform.tfstate"))
	if !s.ok(err) || !s.ok(json.Unmarshal(text, &state)) {
		return
	}
	resource := state.Objects("resources")[0]
	instances, first := resource.List("instances"), resource.Objects("instances")[0]
	model := s.fly.Machines(app)[0]
	for i := len(instances); i < count; i++ {
		seeded, err := s.fly.SeedMachine(app, emulator.Machine{Name: fmt.Sprint("copy-", i), Region: model.Region, Config: model.Config})
		if !s.ok(err) {
			return
		}
		instance := first.Clone()
		instance.Set(i, "index_key")
		for name, value := range map[string]string{
			"id": seeded.ID, "name": seeded.Name, "instance_id": seeded.InstanceID, "private_ip": seeded.PrivateIP, "privateip": seeded.PrivateIP,
		} {
			instance.Set(value, "attributes", name)
		}
		if instance.Get("identity") != nil {
			instance.Set(seeded.ID, "identity", "id")
		}
		instances = append(instances, instance)
	}
	resource["instances"] = instances[:count]
	text, err = json.Marshal(state)
	if s.ok(err) {
		s.ok(s.workspace.Write("terraform.tfstate", string(text)))
		s.configure(machines(count, "nginx"))
	}
}
