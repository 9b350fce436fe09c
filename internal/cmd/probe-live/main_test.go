package main

import (
	"context"
	"path/filepath"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/workbench"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func TestARunLeavesNothing(t *testing.T) {
	for name, test := range map[string]struct {
		args []string
		// interruptAt is the route at whose first request Ctrl-C is pressed.
		interruptAt, token, want string
		code                     int
	}{
		"without the opt-in":       {token: "token", want: "add BILLED=1"},
		"interrupted in a cluster": {token: "token", args: []string{"-billed"}, interruptAt: "POST /v1/postgres", want: "interrupted", code: 1},
		"interrupted in a machine": {token: "token", args: []string{"-billed"}, interruptAt: "POST /v1/apps/{app}/machines", want: "interrupted", code: 1},
		"in an unknown region":     {token: "token", args: []string{"-region", "zzz"}, want: "Nothing was created", code: 2},
		"without a token":          {want: "needs FLY_API_TOKEN", code: 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			fly, err := emulator.Start(emulator.Options{OnRequest: func(request emulator.Request) {
				if request.Route == test.interruptAt {
					interrupt()
				}
				isEgressAddress := strings.Contains(string(request.Body), "egress") && !strings.HasSuffix(request.Route, "/network_policies")
				if test.token == "" || test.args == nil && (request.Route == "POST /v1/postgres" || request.Route == "createAddOn" || isEgressAddress) {
					t.Errorf("it sent %s %s", request.Route, request.Body)
				}
			}})
			if err != nil {
				t.Fatal(err)
			}
			defer fly.Close()
			variables, folder := workbench.EmulatorEnv(fly), t.TempDir()
			variables["FLY_API_TOKEN"] = test.token
			var out strings.Builder
			if code := run(ctx, append(test.args, "-out", folder), func(name string) string { return variables[name] }, &out); code != test.code || !strings.Contains(out.String(), test.want) {
				t.Errorf("exit code %d, want %d and %q in:\n%s", code, test.code, test.want, &out)
			}
			if fly.Settle(); len(fly.Leftovers()) > 0 {
				t.Errorf("left behind: %q", fly.Leftovers())
			}
			if reports, _ := filepath.Glob(filepath.Join(folder, "*", "report.txt")); (len(reports) == 1) != (test.code != 2) {
				t.Errorf("the reports are %q", reports)
			}
		})
	}
}
