package main

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func TestRun(t *testing.T) {
	env := acctest.Emulated(t, emulator.Options{})
	for _, app := range []emulator.App{{Name: "blog"}, {Name: "shop"}, {Name: "theirs", Org: "acme"}} {
		_, err := env.Fly.SeedApp(app)
		env.Must(err)
	}
	env.Fly.AddToken("of-blog", emulator.Grant{App: "blog", ReadOnly: true})
	env.Fly.AddToken("expired", emulator.Grant{Expired: true})
	const common = " imports.tf providers.tf"
	for name, each := range map[string]struct {
		args, token string
		isCancelled bool
		code        int
		says, files string
	}{
		"an organization":        {args: "-org acme", token: "any", says: "Finished the app theirs (1 of 1)", files: common + " theirs.tf"},
		"a token for one app":    {args: "-app blog -app blog", token: "of-blog", says: "Wrote 1 resource", files: "blog.tf" + common},
		"an app that is missing": {args: "-app blog -app nobody", token: "any", code: 1, says: "The app nobody", files: "blog.tf" + common},
		"another's app":          {args: "-org personal -app theirs", token: "any", code: 1, says: "in the organization acme"},
		"an expired token":       {args: "-org acme", token: "expired", code: 1, says: "401"},
		"no token":               {code: 1, says: "FLY_API_TOKEN"},
		"an app without -app":    {args: "blog", token: "any", code: 2, says: "name an app with -app"},
		"an interrupt":           {args: "-org acme", token: "any", isCancelled: true, code: 1, says: "nothing was written"},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			if each.isCancelled {
				cancel()
			}
			env.Variables["FLY_API_TOKEN"] = each.token
			var output strings.Builder
			dir := t.TempDir()
			args := append([]string{"-out", dir}, strings.Fields(each.args)...)
			code := run(ctx, args, func(name string) string { return env.Variables[name] }, &output, &output)
			acctest.WantText(t, output.String(), each.says)
			acctest.WantEqual(t, "the exit code", code, each.code)
			entries, err := os.ReadDir(dir)
			env.Must(err)
			var files []string
			for _, entry := range entries {
				files = append(files, entry.Name())
			}
			acctest.WantEqual(t, "files", strings.Join(files, " "), strings.TrimSpace(each.files))
		})
	}
}
