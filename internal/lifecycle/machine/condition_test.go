package machine

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

func TestConditionOf(t *testing.T) {
	t.Parallel()
	const (
		member   = `"metadata": {"terraform_group": "web"}`
		awaiting = `"metadata": {"terraform_group_role": "unproven"}`
		checked  = `"checks": {"up": {"type": "tcp", "port": 80}}`
		service  = `"services": [{"internal_port": 80}]`
		wakes    = `"services": [{"internal_port": 80, "autostart": true, "ports": [{"port": 80}]}]`
		reported = `"checks": [{"name": "up", "status": "passing"}]`
	)
	now := time.UnixMilli(1_000_000)
	exit := func(secondsAgo int, how string) string {
		return fmt.Sprintf(`"events": [{"type": "exit", "timestamp": %d, "request": {"exit_event": {%s}}}]`, now.UnixMilli()-int64(secondsAgo)*1000, how)
	}
	for name, tc := range map[string]struct {
		state, config, rest string
		want                Condition
	}{
		"started":                        {"started", "", "", Serving},
		"passing":                        {"started", checked, reported, Serving},
		"a check that has not reported":  {"started", checked, "", Down},
		"cordoned":                       {"started", "", `"cordoned": true`, Idle},
		"awaiting health":                {"started", awaiting, "", Unverified},
		"restarted after a recent crash": {"started", "", exit(2, `"exit_code": 1`), Unverified},
		"restarted after an old crash":   {"started", "", exit(60, `"exit_code": 1`), Serving},
		"unreachable":                    {"started", "", `"host_status": "unreachable"`, Down},
		"being replaced":                 {"replacing", "", "", Down},
		"stopped by request":             {"stopped", service, exit(60, `"exit_code": 143, "requested_stop": true`), Idle},
		"stopped while awaiting health":  {"stopped", awaiting, "", Down},
		"crashed":                        {"stopped", wakes, exit(60, `"exit_code": 1`), Down},
		"a server that ended":            {"stopped", service, exit(60, ""), Down},
		"a server that the proxy wakes":  {"stopped", wakes, exit(60, ""), Idle},
		"a job that ended":               {"stopped", "", exit(60, ""), Idle},
		"a group's worker that ended":    {"stopped", member, exit(60, ""), Down},
		"a group's job that ended":       {"stopped", member + `, "schedule": "daily"`, exit(60, ""), Idle},
	} {
		if tc.rest != "" {
			tc.rest = ", " + tc.rest
		}
		var live fly.Machine
		if err := json.Unmarshal(fmt.Appendf(nil, `{"id": "m", "state": %q, "config": {%s}%s}`, tc.state, tc.config, tc.rest), &live); err != nil {
			t.Fatal(err)
		}
		if got := ConditionOf(live, now); got != tc.want {
			t.Errorf("%s: got the condition %d, want %d", name, got, tc.want)
		}
	}
}

func TestMachineThatWasNeverLaunchedIsNotAsleep(t *testing.T) {
	t.Parallel()
	var config fly.Config
	if err := json.Unmarshal([]byte(`{"services": [{"autostart": true, "ports": [{"port": 80}]}]}`), &config); err != nil {
		t.Fatal(err)
	}
	for state, want := range map[fly.State]bool{fly.StateStopped: true, fly.StateCreated: false} {
		if got := IsAsleep(fly.Machine{State: state, Config: config}, time.Now()); got != want {
			t.Errorf("in the state %s, IsAsleep is %t", state, got)
		}
	}
}
