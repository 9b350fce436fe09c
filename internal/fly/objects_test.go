package fly

import (
	"encoding/json"
	"fmt"
	"testing"
)

func decoded[T any](t *testing.T, text string) (value T) {
	t.Helper()
	succeed(t, json.Unmarshal([]byte(text), &value))
	return value
}

func TestMachineReachability(t *testing.T) {
	for text, want := range map[string]bool{
		`{"config":{}}`: true, `{"config":{},"host_status":"ok"}`: true,
		`{"config":{},"host_status":"unknown"}`: false, `{"config":null,"host_status":"ok"}`: false,
	} {
		equal(t, text, decoded[Machine](t, text).IsReachable(), want)
	}
}

func TestPinnedConfig(t *testing.T) {
	for config, want := range map[string]string{`{"image":"nginx"}`: "nginx@sha256:a", `{"image":"nginx","containers":[{}]}`: "nginx"} {
		machine := decoded[Machine](t, `{"image_ref":{"digest":"sha256:a"},"config":`+config+`}`)
		equal(t, config, machine.PinnedConfig().Image(), want)
		equal(t, "the machine's own", machine.Config.Image(), "nginx")
	}
}

func TestCheckResults(t *testing.T) {
	machine := decoded[Machine](t, `{"checks":[{"name":"bg_deployments_compat_1"},{"name":"up","status":"critical","output":"no\nroute"}]}`)
	results := machine.CheckResults()
	equal(t, "results", len(results), 1)
	equal(t, "passing", results[0].Passing(), false)
	equal(t, "summary", results[0].Summary(), "check up is critical")
}

func TestCrashes(t *testing.T) {
	for request, want := range map[string]bool{
		`{"exit_event":{}}`:                                                 false,
		`{"exit_event":{"exit_code":1}}`:                                    true,
		`{"exit_event":{"oom_killed":true}}`:                                true,
		`{"exit_event":{"exit_code":143,"requested_stop":true}}`:            false,
		`{"exit_event":{},"MonitorEvent":{"exit_event":{"exit_code":137}}}`: true,
	} {
		equal(t, request, decoded[Event](t, `{"request":`+request+`}`).Exit().IsCrash(), want)
	}
	start := decoded[Event](t, `{"type":"start","timestamp":5000,"request":null}`)
	equal(t, "exit of a start", start.Exit(), nil)
	equal(t, "time", start.Time().Unix(), 5)
}

func TestIPs(t *testing.T) {
	for text, want := range map[string]string{`{}`: " false", `{"network":null}`: " false", `{"network":{"name":"n"}}`: "n true"} {
		name, known := decoded[IP](t, text).Network()
		equal(t, text, fmt.Sprintf("%s %t", name, known), want)
	}
	equal(t, "another spelling", IP{Address: "2001:db8::1"}.Is("2001:DB8:0::1"), true)
	equal(t, "another address", IP{Address: "2001:db8::1"}.Is("2001:db8::2"), false)
	equal(t, "no address", IP{}.Is(""), false)
	equal(t, "default network", SameNetwork("", DefaultNetwork) && SameNetwork(DefaultNetwork, ""), true)
	equal(t, "another network", SameNetwork("", "n"), false)
}

func TestVolumes(t *testing.T) {
	equal(t, "a name like an ID", LooksLikeVolumeID("vol_data"), false)
	equal(t, "hydrating", Volume{State: "hydrating"}.IsMountable(), true)
	equal(t, "restoring", Volume{State: "restoring"}.IsMountable(), false)
	equal(t, "unreachable", Volume{HostStatus: "unreachable"}.IsReachable(), false)
}
