package appconfig_test

import (
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

func TestProblems(t *testing.T) {
	t.Parallel()
	const service = "[[services]]\ninternal_port = 80\n"
	for _, tc := range []struct {
		text  string
		field fly.Field
		want  string
	}{
		{"processes.fly_app_console = ''", "", "cannot have the name"},
		{"vm.cpu_kind = 'fast'", "guest", `vm.cpu_kind must be "shared" or "performance"`},
		{"vm.cpus = 3", "guest", "vm.cpus must be one of"},
		{"vm.cpus = 4", "guest", `write memory = "1024mb"`},
		{"kill_signal = 'TERM'", "stop_config", "kill_signal must be one of"},
		{"kill_timeout = '6m'", "stop_config", "kill_timeout must be from"},
		{service + "protocol = 'http'", "services", "services.protocol must be one of tcp, udp"},
		{service + "concurrency.type = 'users'", "services", "concurrency.type"},
		{service + "ports = [{ port = 1, handlers = ['https'] }]", "services", "handlers must be one of"},
		{service + "ports = [{ port = 70000 }]", "services", "from 1 to 65535"},
		{service + "ports = [{ start_port = 5 }]", "services", "either port, or a range"},
		{service + "ports = [{ start_port = 5, end_port = 4 }]", "services", "either port, or a range"},
		{service + "ports = [{ port = 1, start_port = 4, end_port = 5 }]", "services", "either port, or a range"},
		{service + "http_checks = [{ protocol = 'tcp' }]", "services", "protocol of a service's check"},
		{"mounts = { source = 'my-data', destination = '/d' }", "mounts", "mounts.source"},
		{"mounts = { source = 'd', destination = '/' }", "mounts", "mounts.destination"},
		{"files = [{ guest_path = 'a', raw_value = 'x' }]", "files", "must be an absolute path"},
		{"files = [{ guest_path = '/a' }]", "files", "needs one of local_path"},
		{"statics = [{ guest_path = '/a' }]", "statics", "url_prefix"},
		{`machine_config = '{"standbys": ["a"]}'`, "", "cannot set standbys"},
		{"machine_checks = [{ image = 'curl' }]", "", "needs a command"},
	} {
		got := loadTOML(t, tc.text).Groups[0].Problems()
		if len(got) != 1 || got[0].Field != tc.field || !strings.Contains(got[0].Text, tc.want) {
			t.Errorf("%s\ngot %q, want one problem in %q with %q", tc.text, got, tc.field, tc.want)
		}
	}
}

func TestDeployableFilesHaveNoProblems(t *testing.T) {
	t.Parallel()
	for _, text := range []string{shop, "[[services]]\nprotocol = 'udp'\nports = [{ start_port = 4, end_port = 5 }]"} {
		for _, group := range loadTOML(t, text).Groups {
			wantJSON(t, group.Problems(), `null`)
		}
	}
}

func TestReleaseProblems(t *testing.T) {
	t.Parallel()
	wantJSON(t, loadTOML(t, shop).ReleaseProblems(), `null`)
	got := loadTOML(t, "[deploy]\nrelease_command = 'migrate'\nrelease_command_vm.memory = '300mb'").ReleaseProblems()
	if len(got) != 1 || !strings.Contains(got[0].Text, "the memory of deploy.release_command_vm must be") {
		t.Errorf("got %q", got)
	}
}
