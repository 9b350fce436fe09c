package image_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator/builder"
)

const (
	buildAddress = "fly_image_build.b"
	shopToml     = "primary_region = 'ams'\n[deploy]\nrelease_command = 'migrate'\n[http_service]\ninternal_port = 80\n"
)

var (
	updatesTheBuild = acctest.Actions{buildAddress: driver.Update}
	deploysTheBuild = acctest.InApp("fly_deployment", "d", "config = \"primary_region = 'ams'\"\nha = false\nimage = fly_image_build.b.ref")
	// shop builds and deploys the working directory.
	shop = acctest.AppWithArguments("assign_shared_ip_address = true") + acctest.InApp("fly_image_build", "b", `config = file("fly.toml")`) +
		acctest.InApp("fly_deployment", "d", "config = file(\"fly.toml\")\nha = false\nimage = fly_image_build.b.ref")
)

func buildOf(dir string, arguments ...string) string {
	return acctest.AppOnly + acctest.InApp("fly_image_build", "b", fmt.Sprintf("context = %q\n%s", dir, strings.Join(arguments, "\n")))
}

func withDockerfile(t *testing.T, dockerfile string) string {
	return acctest.Folder(t, acctest.Files{"Dockerfile": dockerfile, "page": "first"})
}

func lastSolve(t *testing.T, env *acctest.Env) builder.Solve {
	t.Helper()
	solves := env.Fly.Builder().Solves()
	if len(solves) == 0 {
		t.Fatal("nothing was built")
	}
	return solves[len(solves)-1]
}

func pathsOf(solve builder.Solve) []string { return slices.Sorted(maps.Keys(solve.Files)) }

func resultsOf(env *acctest.Env) (results []builder.Result) {
	for _, build := range env.Fly.Builder().Builds() {
		results = append(results, build.Result)
	}
	return results
}

func TestAccMainFromADockerfileToAServingApp(t *testing.T) {
	env, cli := acctest.StartCLI(t)
	wantServing := func(digest string, boots int) {
		t.Helper()
		machine := env.OnlyMachine()
		acctest.WantEqual(t, "the machine", fmt.Sprint(machine.ImageDigest, machine.CanServe, machine.Boots), fmt.Sprint(digest, true, boots))
	}
	acctest.WriteFiles(t, cli.Dir, acctest.Files{"Dockerfile": acctest.Dockerfile, "fly.toml": shopToml, "page": "first", "terraform.tfvars": ""})
	cli.Configure(shop).Apply()
	wantServing(lastSolve(t, env).Digest, 1)
	env.WantNoWrites(func() { cli.WantEmptyPlan() })

	env.Must(cli.Write("page", "second"))
	env.WantNoWrites(func() {
		acctest.WantText(t, cli.Must("plan", "-out=saved"), "Runs the release command in ams; restarts 1 machine")
	})
	cli.Must("apply", "saved")
	second := lastSolve(t, env)
	wantServing(second.Digest, 2)
	acctest.WantEqual(t, "the files that were sent", pathsOf(second), []string{"Dockerfile", "fly.toml", "page"})

	env.Must(cli.Write("Dockerfile", acctest.Dockerfile+"RUN false\n"))
	acctest.WantText(t, cli.MustFail("apply", "-auto-approve"), "RUN false", "line 3 of Dockerfile", "exit code: 1")
	wantServing(second.Digest, 2)
	env.Must(cli.Write("Dockerfile", acctest.Dockerfile))
	cli.WantEmptyPlan()

	env.Must(os.Remove(filepath.Join(cli.Dir, "Dockerfile")))
	cli.Must("destroy", "-auto-approve")
	env.WantNothingLeft()
	acctest.WantEqual(t, "the builds", resultsOf(env), []builder.Result{builder.Succeeded, builder.Succeeded, builder.Failed})
}

func TestAccASourceThatChangedAfterThePlanIsNotShipped(t *testing.T) {
	env, cli := acctest.StartCLI(t)
	acctest.WriteFiles(t, cli.Dir, acctest.Files{"Dockerfile": acctest.Dockerfile, "fly.toml": shopToml, "page": "first"})
	cli.Configure(shop).Apply()
	env.Must(cli.Write("page", "reviewed"))
	cli.Must("plan", "-out=saved")
	env.Must(cli.Write("page", "not reviewed"))
	acctest.WantText(t, cli.MustFail("apply", "saved"), "source_hash")
	acctest.WantEqual(t, "builds and boots", []int{len(env.Fly.Builder().Builds()), env.OnlyMachine().Boots}, []int{1, 1})
}

func TestAccASourceIsPinnedWhileTheConfigurationIsUnknown(t *testing.T) {
	env, cli := acctest.StartCLI(t)
	cli.Needs("1.4.0", "1.6.0")
	acctest.WriteFiles(t, cli.Dir, acctest.Files{"Dockerfile": acctest.Dockerfile, "page": "first"})
	cli.Configure(buildOf(".", `config = "env = { A = '${terraform_data.a.id}' }"`) + `resource "terraform_data" "a" {}`).Apply()
	cli.Must("plan", "-replace=terraform_data.a", "-out=saved")
	env.Must(cli.Write("page", "not reviewed"))
	acctest.WantText(t, cli.MustFail("apply", "saved"), "source_hash")
	acctest.WantEqual(t, "builds", len(env.Fly.Builder().Builds()), 1)
}

func TestAccAFileThatTheApplyWritesIsBuilt(t *testing.T) {
	env, cli := acctest.StartCLI(t)
	cli.Needs("1.4.0", "1.6.0")
	cli.Configure(buildOf(".", "triggers = { written = terraform_data.writer.id }") + `resource "terraform_data" "writer" {
provisioner "local-exec" { command = "echo FROM scratch > Dockerfile" }
}`)
	acctest.WantText(t, cli.Must("apply", "-auto-approve"), "read at apply")
	acctest.WantText(t, lastSolve(t, env).Dockerfile, "FROM scratch")
	cli.WantEmptyPlan()
}

func TestAFileThatChangesDuringTheBuildIsNotShipped(t *testing.T) {
	env, tf := acctest.StartInProcess(t)
	dir := withDockerfile(t, acctest.Dockerfile)
	env.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
		if strings.HasSuffix(request.Path, "/depot_builder") {
			acctest.WriteFiles(t, dir, acctest.Files{"page": "later"})
		}
		return nil
	})
	tf.MustFail(buildOf(dir), "page was edited or removed during the build", "Plan again")
	acctest.WantEqual(t, "pushed images", len(env.Fly.PushedImages(env.App)), 0)
}

func TestWhatBuildsAgain(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, tf *acctest.InProcess) {
		const dockerfile = "FROM scratch AS one\nFROM scratch AS two\n"
		dir, copied := withDockerfile(t, dockerfile), withDockerfile(t, dockerfile)
		file := func(text string) string { return fmt.Sprintf("config = %q", text) }
		for i, step := range []struct {
			config string
			builds bool
		}{
			{buildOf(dir), true},
			{buildOf(copied), false},
			{buildOf(dir, file("primary_region = 'iad'"), `dockerfile = "Dockerfile"`, `secrets_wo = { a = "b" }`), false},
			{buildOf(dir, `tag = "stable"`), false},
			{buildOf(dir, `args = { V = "1" }`), true},
			{buildOf(dir, file("[build.args]\nV = '1'")), false},
			{buildOf(dir, `target = "one"`), true},
			{buildOf(dir, file("build = { build-target = 'one' }")), false},
			{buildOf(dir, file("build = { build-target = 'one', compression = 'zstd' }")), true},
			{buildOf(dir, `triggers = { base = "1" }`), true},
			{buildOf(dir, `triggers = { base = "2" }`), true},
		} {
			before := len(env.Fly.Builder().Solves())
			tf.Must(step.config)
			acctest.WantEqual(t, fmt.Sprint("step ", i, " builds"), len(env.Fly.Builder().Solves()) > before, step.builds)
			acctest.WantEqual(t, "ref", tf.Attr(buildAddress, "ref"), "registry.fly.io/"+env.App+"@"+lastSolve(t, env).Digest)
		}
		acctest.WantEqual(t, "the tag", env.Fly.PushedImages(env.App)["stable"], env.Fly.Builder().Solves()[0].Digest)
	})
}

func TestABuildThatGivesTheSameImageRestartsNothing(t *testing.T) {
	env, tf := acctest.StartInProcess(t)
	dir := withDockerfile(t, acctest.Dockerfile)
	deployed := acctest.InApp("fly_deployment", "d", fmt.Sprintf("config = %q\nha = false\nimage = fly_image_build.b.ref", shopToml))
	tf.Must(buildOf(dir) + deployed)
	tf.Must(buildOf(dir, `triggers = { a = "b" }`) + deployed)
	acctest.WantEqual(t, "boots and release commands", []int{env.OnlyMachine().Boots, len(env.Fly.Commands(env.App))}, []int{1, 1})
}

func TestAPrunedImageIsBuiltAgain(t *testing.T) {
	env, tf := acctest.StartInProcess(t)
	config := buildOf(withDockerfile(t, acctest.Dockerfile))
	tf.Must(config)
	env.Fly.PruneImage(env.App, lastSolve(t, env).Digest)
	acctest.WantText(t, strings.Join(tf.WantPlan(config, updatesTheBuild).Warnings, "\n"), "builds it again")
	tf.Must(config + deploysTheBuild)
	acctest.WantEqual(t, "the machine serves", env.OnlyMachine().CanServe, true)
}

func TestTheFilesBuildTableGivesTheDefaults(t *testing.T) {
	env, tf := acctest.StartInProcess(t)
	const dockerfile = "FROM scratch AS one\nFROM scratch AS two\nFROM scratch\n"
	const flyToml = `[build]
dockerfile = "docker/prod"
ignorefile = "docker/ignore"
build-target = "one"
compression = "zstd"
compression_level = 3
[build.args]
A = "file"
B = "file"`
	dir := acctest.Folder(t, acctest.Files{
		"docker/prod": dockerfile, "docker/dev": dockerfile + "# dev", "docker/ignore": "docker\n.*", ".dockerignore": "page", "page": "",
	})
	tf.Must(buildOf(dir, fmt.Sprintf("config = %q", flyToml)))
	got := lastSolve(t, env)
	acctest.WantEqual(t, "what was built", []string{got.Dockerfile, got.Target, got.Export["compression"], got.Export["compression-level"]},
		[]string{dockerfile, "one", "zstd", "3"})
	acctest.WantEqual(t, "the files", pathsOf(got), []string{"page"})

	tf.Must(buildOf(dir, fmt.Sprintf("config = %q", flyToml), `dockerfile = "docker/dev"`, `target = "two"`, `args = { B = "argument" }`))
	got = lastSolve(t, env)
	acctest.WantEqual(t, "what was built", []string{got.Dockerfile, got.Target}, []string{dockerfile + "# dev", "two"})
	acctest.WantEqual(t, "the arguments", got.Args, map[string]string{"A": "file", "B": "argument"})
}

func TestWhatAPlanRefuses(t *testing.T) {
	env, tf := acctest.StartInProcess(t)
	dir := withDockerfile(t, acctest.Dockerfile)
	for arguments, want := range map[string]string{
		`config = "build = { builder = 'paketobuildpacks/builder:base' }"`: "Write a Dockerfile",
		`config = "build = { builtin = 'node' }"`:                          "build.builtin asks for",
		`config = "build = { dockerfile = 'https://example.com/D' }"`:      "Download it into the project",
		`config = "fly.toml"`:                      `Write config = file("fly.toml")`,
		`config = "build = { compression = 'x' }"`: "compression",
		`dockerfile = "missing"`:                   "no Dockerfile at",
		`tag = "a b"`:                              "letters, digits",
	} {
		tf.MustRefuse(buildOf(dir, arguments), want)
	}
	tf.MustRefuse(buildOf(t.TempDir(), `config = "build = { image = 'nginx' }"`), "needs neither this resource")
	acctest.WantEqual(t, "writes", env.Writes(), nil)
}

func TestEachLoginGoesToItsOwnHost(t *testing.T) {
	env, tf := acctest.StartInProcess(t)
	dir := withDockerfile(t, "FROM ghcr.io/acme/base AS a\nFROM quay.io/acme/base AS b\nFROM acme/base\nCOPY --from=a / /\nCOPY --from=b / /\n")
	tf.Must(buildOf(dir) + `provider "fly" {
registry_auth = [{ address = "ghcr.io", username = "git", password = "hub" }, { address = "docker.io", username = "moby", password = "whale" }]
}`)
	logins, flys := lastSolve(t, env).Logins, strings.TrimPrefix(env.Fly.URL(), "http://")
	token := logins[flys].Password
	acctest.WantEqual(t, "the logins", logins, map[string]builder.Login{
		"ghcr.io": {Username: "git", Password: "hub"}, "registry-1.docker.io": {Username: "moby", Password: "whale"}, "quay.io": {},
		flys: {Username: "x", Password: token},
	})

	// The builder's token reaches no other app.
	_, err := env.Fly.SeedApp(emulator.App{Name: "other"})
	env.Must(err)
	env.Variables["FLY_API_TOKEN"] = token
	env.InProcess().MustFail(`resource "fly_ip" "a" {`+"\napp = \"other\"\ntype = \"v6\"\n}", "HTTP 403")
}

func TestTheBuildersTokenEndsWithTheBuild(t *testing.T) {
	env, tf := acctest.StartInProcess(t)
	tf.Must(buildOf(withDockerfile(t, acctest.Dockerfile), `timeouts { create = "10m" }`))
	minted := slices.DeleteFunc(env.Fly.Requests(), func(request emulator.Request) bool { return !strings.HasSuffix(request.Path, "/deploy_token") })
	acctest.WantText(t, string(minted[len(minted)-1].Body), `"expiry":"10m`)
}

func TestADeployTokenBuildsItsOwnApp(t *testing.T) {
	env, tf := acctest.StartInProcess(t)
	_, err := env.Fly.SeedApp(emulator.App{Name: env.App})
	env.Must(err)
	env.Fly.AddToken(env.Variables["FLY_API_TOKEN"], emulator.Grant{App: env.App})
	tf.Must(fmt.Sprintf("resource \"fly_image_build\" \"b\" {\napp = \"$APP\"\ncontext = %q\n}", withDockerfile(t, acctest.Dockerfile)))
	login := acctest.Only(t, slices.Collect(maps.Values(lastSolve(t, env).Logins)))
	acctest.WantEqual(t, "the builder's token", login.Password, env.Variables["FLY_API_TOKEN"])
}

func TestABuildWaitsForTheRegistryBeforeItTakesABuilder(t *testing.T) {
	env, tf := acctest.StartInProcess(t)
	tf.Must(acctest.AppOnly)
	env.Fly.HideFromRegistry(env.App, 6)
	tf.Must(buildOf(withDockerfile(t, acctest.Dockerfile)))
	acctest.WantEqual(t, "solves", len(env.Fly.Builder().Solves()), 1)
}
