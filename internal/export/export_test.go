package export_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/export"
)

func TestAccMainExportAdoptsAnOrganization(t *testing.T) {
	t.Parallel()
	s := newSite(t, emulator.Options{})
	cli := s.CLI().Needs("1.5.0", "1.6.0")
	s.seedCompany()
	s.wantExportToAdopt(cli)

	// As the report says, fly deploy goes on shipping, and the file is Terraform's to change.
	s.flyDeploy("3d", "env = { NAME = 'other' }\n"+blogToml, "nginx:2")
	s.flyDeploy("no-release", "env = { MODE = 'live' }", "nginx:3")
	s.Must(cli.Write("shop.fly.toml", strings.Replace(cli.Read("shop.fly.toml"), "GREETING", "WELCOME", 1)))
	acctest.WantText(t, cli.Must("plan"), "fly_deployment.shop will be updated", "restarts", "0 to add, 1 to change")
}

func TestAccQueryAdoptsAnOrganization(t *testing.T) {
	t.Parallel()
	s := newSite(t, emulator.Options{})
	cli := s.CLI().Needs("1.14.0", "")
	s.seedCompany()
	listed := s.wantQueryToAdopt(cli)
	wantNoText(t, listed, "of-group", "of-task", "of-console", "builder")
	generated := cli.Read("generated.tf")
	for typeName, want := range map[string]int{
		"fly_deployment": 4, "fly_machine": 3, "fly_egress_ip": 1, "fly_postgres_cluster": 1, "fly_postgres_database": 2,
		"fly_postgres_user": 2, "fly_redis": 1, "fly_tigris_bucket": 1,
	} {
		acctest.WantEqual(t, typeName, strings.Count(generated, `resource "`+typeName+`"`), want)
	}
}

func failFor(apps ...string) func(emulator.Request) *emulator.Fault {
	return func(request emulator.Request) *emulator.Fault {
		for _, app := range apps {
			if request.Path == "/v1/apps/"+app+"/machines" {
				return &emulator.Fault{Kind: emulator.Fault500}
			}
		}
		return nil
	}
}

func TestAccQueryGoesOnAfterAnAppThatFails(t *testing.T) {
	t.Parallel()
	s := newSite(t, emulator.Options{})
	cli := s.CLI().Needs("1.14.0", "").Configure(`provider "fly" { max_retries = 0 }`)
	for _, app := range []string{"first", "middle", "zlast"} {
		s.launch(app, blogToml)
	}
	s.Fly.SetFaults(failFor("first", "zlast"))
	s.Must(cli.Write("main.tfquery.hcl", `list "fly_deployment" "all" { provider = fly }`))
	acctest.WantText(t, cli.Must("query", "-generate-config-out=generated.tf"), "in the app first", "in the app zlast")
	acctest.WantText(t, cli.Read("generated.tf"), `app = "middle"`)
}

// readAll returns the files that anybody may read, and those that only the owner may, each as one text with their paths.
func readAll(t *testing.T, dir string) (public, private string) {
	err := fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text := "== " + path + "\n" + string(must(os.ReadFile(filepath.Join(dir, path)))) + "\n"
		if !strings.Contains(path, ".files/") {
			public += text
			return nil
		}
		private += text
		if mode := must(entry.Info()).Mode().Perm(); mode != 0o600 && runtime.GOOS != "windows" {
			t.Errorf("%s has the mode %v", path, mode)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return public, private
}

func TestExportWritesWhatACarefulPersonWould(t *testing.T) {
	acctest.BothAnswers(t, func(t *testing.T, options emulator.Options) {
		s, parent := newSite(t, options), t.TempDir()
		s.seedCompany()
		report := s.export(filepath.Join(parent, "out"))
		acctest.WantEqual(t, "entries beside the folder", len(must(os.ReadDir(parent))), 1)
		public, private := readAll(t, parent)

		acctest.WantText(t, public,
			"== out/shop.tf", "== out/shop.fly.toml", "== out/override-2.tf", "== out/imports-2.tf", "release_command = 'migrate'",
			`"fly_app" "_3d"`, `"fly_cert" "wildcard_example_com"`, `"fly_cert" "wildcard_example_com_2"`, `"fly_machine" "imports_a_b_2"`,
			"app = fly_app.shop.name", "volume = fly_volume.imports_data.id", "standbys = [fly_machine.imports_a_b.id]",
			"idle = {}", "web = { ams = 2 iad = 1 }", "worker = { ams = 1 }", "snapshot_retention = 20 auto_backup_enabled = false deletion_protection = true",
			`"fly_network_policy" "imports_all"`, "machines = [fly_machine.imports_a_b.id]",
			"ignore_changes = [image]", "ignore_changes = [image, config]", "sensitive(filebase64(",
		)
		wantNoText(t, public+report, hidden, "aHVudGVyM", "\x1b")
		wantNoText(t, public, "on-failure", "schema_admin", `"shared"`, `"global"`, "null\n", "old-db", "fly-builder", "snapshot_retention = 30")
		wantNoText(t, report, "credentials", "also changes machines")
		acctest.WantEqual(t, "private contents", strings.Count(private, hidden), 5)
		acctest.WantText(t, private, "shop.files/.gitignore")
		acctest.WantText(t, report,
			"To go on with fly deploy", "To stop using fly deploy", "shop.files/", "imports-2.files/machine-sidecars-key",
			"fly_deployment.override has config in ignore_changes", "env in the group app", "no-release.fly.toml was rebuilt", "several images",
			"API_KEY", "The attachment", "fly-builder-red-sun-1 is a builder", "old-db is unmanaged Postgres", "fly_machine_group pool",
			"of-task", "of-console", "network policy closed", "own.example.com", "has no partner", "made,by sql", "keys of the bucket uploads",
		)
	})
}

func TestExportWritesTheRestWhenAPartFails(t *testing.T) {
	t.Parallel()
	s, dir := newSite(t, emulator.Options{}), t.TempDir()
	s.launch("blog", blogToml)
	s.launch("shop", shopToml)
	failsBlog := failFor("blog")
	s.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
		// Each app can be asked for what these two give.
		if request.Route == "ListCurrentDefinitions" || strings.HasPrefix(request.Path, "/v1/orgs/") {
			return &emulator.Fault{Kind: emulator.Fault503}
		}
		return failsBlog(request)
	})
	report, err := s.tryExport(export.Options{Dir: dir})
	s.Must(err)
	acctest.WantText(t, acctest.Only(t, report.Failures), "The machines of the app blog", "500")
	public, _ := readAll(t, dir)
	acctest.WantText(t, public, `"fly_app" "blog"`, `"fly_deployment" "shop"`, `"fly_volume" "shop_data"`, "migrate")
	wantNoText(t, public, "fly_deployment.blog")
}

func TestExportRebuildsNoFileWhoseReleaseCannotBeRead(t *testing.T) {
	t.Parallel()
	s, dir := newSite(t, emulator.Options{}), t.TempDir()
	s.launch("blog", blogToml)
	s.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
		if strings.Contains(request.Route, "Definition") {
			return &emulator.Fault{Kind: emulator.Fault503}
		}
		return nil
	})
	report, err := s.tryExport(export.Options{Dir: dir})
	s.Must(err)
	acctest.WantText(t, acctest.Only(t, report.Failures), "The deployment of the app blog")
	acctest.WantEqual(t, "deployments", report.Deployments, 0)
}

func TestExportSaysWhatNoConfigurationAvoids(t *testing.T) {
	t.Parallel()
	s := newSite(t, emulator.Options{})
	s.launch("blog", blogToml)
	for _, machine := range s.Fly.Machines("blog") {
		s.Must(s.Fly.SetHostUnreachable("blog", machine.ID, true))
	}
	acctest.WantText(t, s.export(t.TempDir()), "The plan of fly_deployment.blog will not be empty", "but also changes machines")
}

func TestExportWritesNothingBesideAFileThatExists(t *testing.T) {
	t.Parallel()
	s, elsewhere := newSite(t, emulator.Options{}), t.TempDir()
	s.launch("shop", shopToml)
	for name, put := range map[string]func(path string) error{
		"imports.tf": func(path string) error { return os.WriteFile(path, []byte("mine"), 0o600) },
		"mine.tf":    func(path string) error { return os.WriteFile(path, nil, 0o600) },
		"shop.tf":    func(path string) error { return os.Symlink(filepath.Join(elsewhere, "absent"), path) },
		"shop.files": func(path string) error { return os.Symlink(elsewhere, path) },
	} {
		dir := t.TempDir()
		s.Must(put(filepath.Join(dir, name)))
		if _, err := s.tryExport(export.Options{Dir: dir}); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("beside %s, got the error %v", name, err)
		}
		acctest.WantEqual(t, "files", len(must(os.ReadDir(dir)))+len(must(os.ReadDir(elsewhere))), 1)
		if name == "imports.tf" {
			acctest.WantEqual(t, name, string(must(os.ReadFile(filepath.Join(dir, name)))), "mine")
		}
	}
}

func TestExportKeepsCredentialsFromOtherUsers(t *testing.T) {
	t.Parallel()
	s, dir := newSite(t, emulator.Options{}), t.TempDir()
	s.launch("blog", "env = { TOKEN_TTL = '60', SITE = 'https://example.com:8443/a@b' }\n"+blogToml)
	s.launch("shop", "env = { DB = 'postgres://app:pw@db/app' }\nbuild.args.NPM_TOKEN = 'x'\n"+blogToml)
	must(s.Fly.SeedMachine("shop", emulator.Machine{Name: "lone", Image: "redis:7", Env: map[string]string{"REDIS_PASSWORD": hidden}}))
	report := s.export(dir)
	acctest.WantText(t, report, "shop.fly.toml seems to hold credentials in DB, NPM_TOKEN,", "shop.tf seems to hold credentials in REDIS_PASSWORD,")
	wantNoText(t, report, hidden, "blog.fly.toml")
	for _, name := range []string{"shop.tf", "shop.fly.toml"} {
		if mode := must(os.Stat(filepath.Join(dir, name))).Mode().Perm(); mode != 0o600 && runtime.GOOS != "windows" {
			t.Errorf("%s has the mode %v", name, mode)
		}
	}
}
