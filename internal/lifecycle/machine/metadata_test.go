package machine

import (
	"context"
	"slices"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/fake"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

func withMetadata(metadata map[string]any) fly.Config { return fly.Config{"metadata": metadata} }

// Machines in use carry these keys and values, so the test spells them out.
func TestMetadataOnExistingMachinesKeepsItsMeaning(t *testing.T) {
	for key, want := range map[string]bool{
		"terraform_create_id": true, "terraform_group": true, "terraform_group_role": true, "terraform_workspace": false, "fly_process_group": false,
	} {
		if got := IsOwnMetadata(key); got != want {
			t.Errorf("IsOwnMetadata(%q) = %t", key, got)
		}
	}
	for stored, want := range map[string]Role{
		"": RoleNone, "unproven": RoleAwaitingHealth, "release": RoleRelease, "canary": RoleCanary, "joining": RoleJoining, "leaving": RoleLeaving,
	} {
		if got := RoleOf(fly.Machine{Config: withMetadata(map[string]any{"terraform_group_role": stored})}); got != want {
			t.Errorf("the stored role %q reads as %q, want %q", stored, got, want)
		}
	}
}

func TestOnlyALoneMachineAwaitingHealthIsAwaitingHealthAlone(t *testing.T) {
	for _, test := range []struct {
		role  Role
		group string
		want  bool
	}{{RoleAwaitingHealth, "", true}, {RoleAwaitingHealth, "web", false}, {RoleCanary, "", false}, {RoleNone, "", false}} {
		config := withMetadata(map[string]any{GroupKey: test.group})
		SetRole(config, test.role)
		if got := IsAwaitingHealthAlone(fly.Machine{Config: config}); got != test.want {
			t.Errorf("with the role %q in the group %q: got %t", test.role, test.group, got)
		}
	}
}

func TestClearRole(t *testing.T) {
	once := []string{"DeleteMetadata " + RoleKey}
	fake.Cases{
		"a role that is gone counts as cleared": {Script: fake.Script{"DeleteMetadata": {fake.ErrNotFound}}, Writes: once},
		"a refusal is reported":                 {Script: fake.Script{"DeleteMetadata": {fake.ErrForbidden}}, Err: fake.ErrForbidden, Writes: once},
	}.Run(t, func(ctx context.Context, api *fake.API) (any, error) {
		return nil, (&Leased{tracker: newManager(api).track("shop", fly.Machine{ID: "m1"})}).ClearRole(ctx, Health{})
	})
}

func TestWriteMetadataSendsOnlyTheDifference(t *testing.T) {
	api := fake.New(t, fake.Script{"SetMetadata": {nil}, "DeleteMetadata": {nil}})
	machine := fly.Machine{ID: "m1", Config: withMetadata(map[string]any{"same": "1", "changed": "1", "removed": "1"})}
	_, err := newManager(api).track("shop", machine).writeMetadata(t.Context(), withMetadata(map[string]any{"same": "1", "changed": "2", "empty": ""}))
	got, want := slices.Sorted(slices.Values(api.Writes())), []string{"DeleteMetadata removed", "SetMetadata changed 2", "SetMetadata empty"}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got the writes %q and the error %v, want %q", got, err, want)
	}
}
