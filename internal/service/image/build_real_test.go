package image_test

import (
	"archive/tar"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/workbench"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator/builder"
)

// These tests need a real daemon. Their images begin with a static busybox from the context, so nothing is pulled.

const withShell = `FROM scratch AS tools
COPY busybox /bin/busybox
RUN ["/bin/busybox", "--install", "-s", "/bin"]
`

// onRealBuildKit runs a test on the daemon itself, and on the daemon as Fly's builder. Its folder has busybox.
func onRealBuildKit(t *testing.T, test func(t *testing.T, env *acctest.Env, dir string)) {
	t.Parallel()
	daemon := acctest.RealBuildKit(t)
	for name, isDirect := range map[string]bool{"directly": true, "behind mutual TLS": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := acctest.Emulated(t, emulator.Options{BuildKit: daemon})
			if isDirect {
				env.Variables["FLY_BUILDKIT_ADDRESS"] = daemon
			}
			dir := t.TempDir()
			env.Must(workbench.CopyBusybox(dir))
			test(t, env, dir)
			builds := env.Fly.Builder().Builds()
			acctest.WantEqual(t, "it has used Fly's builder", len(builds) > 0, !isDirect)
			acctest.WantEqual(t, "a builder is still billed", slices.ContainsFunc(builds, builder.Build.IsBilled), false)
		})
	}
}

// layersOf returns the content of each file in any layer of an image, or for a link its target. The image's config has the path "".
func layersOf(env *acctest.Env, digest string) acctest.Files {
	image := env.PulledImage(env.App, digest)
	config, err := image.RawConfigFile()
	env.Must(err)
	layers, err := image.Layers()
	env.Must(err)
	files := acctest.Files{"": string(config)}
	for _, layer := range layers {
		opened, err := layer.Uncompressed()
		env.Must(err)
		for archive := tar.NewReader(opened); ; {
			header, err := archive.Next()
			if errors.Is(err, io.EOF) {
				break
			}
			env.Must(err)
			content, err := io.ReadAll(archive)
			env.Must(err)
			if header.Typeflag != tar.TypeDir {
				files[header.Name] = string(content) + header.Linkname
			}
		}
		env.Must(opened.Close())
	}
	return files
}

func TestAccRealBuildKitFromADockerfileToAServingApp(t *testing.T) {
	const dockerfile = withShell + `
FROM tools AS compile
ARG GREETING=default
ARG NONCE
RUN --mount=type=secret,id=npm,required wc -c < /run/secrets/npm > /length && echo "$GREETING" > /greeting

FROM tools AS unused
RUN false

FROM scratch
COPY --from=compile /greeting /length /
COPY . /app
`
	onRealBuildKit(t, func(t *testing.T, env *acctest.Env, dir string) {
		const buildSecret, appSecret = "build-secret-value", "app-secret-value"
		cli := env.CLI().Needs("1.11.0", "1.11.0")
		cli.Dir = dir
		outside := acctest.Folder(t, acctest.Files{"key": appSecret})
		env.Must(os.Symlink(outside, filepath.Join(dir, "outside")))
		acctest.WriteFiles(t, dir, acctest.Files{
			"Dockerfile": dockerfile, ".dockerignore": "tmp\n.env\n!tmp/keep\n", "fly.toml": shopToml + "[build.args]\nGREETING = 'hello'\n",
			"page": "first", ".env": appSecret, "tmp/log": appSecret, "tmp/keep": "kept",
			"terraform.tfvars": fmt.Sprintf("npm = %q\nkey = %q\n", buildSecret, appSecret),
		})
		// The nonce keeps the daemon from taking the step that needs the secret from its cache.
		arguments := fmt.Sprintf("secrets_wo = { npm = var.npm }\nargs = { NONCE = %q }\nconfig =", rand.Text())
		cli.Configure(strings.Replace(shop, "config =", arguments, 1) + acctest.InApp("fly_secrets", "s", "values = { KEY = var.key }") +
			"variable \"npm\" {}\nvariable \"key\" {}\n").Apply("-target=fly_secrets.s")
		cli.Apply()
		acctest.WantEqual(t, "the page", layersOf(env, env.OnlyMachine().ImageDigest)["app/page"], "first")
		cli.WantEmptyPlan()

		// The edit keeps the file's size and time, and the daemon has the former content in its cache.
		info, err := os.Stat(filepath.Join(dir, "page"))
		env.Must(err)
		env.Must(cli.Write("page", "fixed"))
		env.Must(os.Chtimes(filepath.Join(dir, "page"), info.ModTime(), info.ModTime()))
		cli.Must("plan", "-out=saved")
		cli.Must("apply", "saved")
		machine := env.OnlyMachine()
		acctest.WantEqual(t, "it serves", machine.CanServe, true)

		files := layersOf(env, machine.ImageDigest)
		acctest.WantText(t, cli.Read("terraform.tfstate"), appSecret)
		acctest.WantNoText(t, strings.Join(slices.Collect(maps.Values(files)), "\n"), buildSecret, appSecret)
		acctest.WantEqual(t, "the files", slices.Sorted(maps.Keys(files)), []string{
			"", "app/.dockerignore", "app/Dockerfile", "app/busybox", "app/fly.toml", "app/outside", "app/page", "app/tmp/keep", "greeting", "length",
		})
		acctest.WantEqual(t, "what the steps made", []string{files["greeting"], files["length"], files["app/page"], files["app/outside"]},
			[]string{"hello\n", fmt.Sprintln(len(buildSecret)), "fixed", outside})

		env.Must(cli.Write("Dockerfile", withShell+"RUN echo compiling; echo \"no such $((6 * 7))\" >&2; exit 3\n"))
		acctest.WantText(t, cli.MustFail("apply", "-auto-approve"), "RUN echo compiling", "line 4 of Dockerfile", "exit code: 3", "no such 42")
		acctest.WantEqual(t, "the machine", env.OnlyMachine(), machine)
	})
}

func TestRealBuildKitsFailures(t *testing.T) {
	onRealBuildKit(t, func(t *testing.T, env *acctest.Env, dir string) {
		tf := env.InProcess()
		failure := func(steps string, arguments ...string) string {
			acctest.WriteFiles(t, dir, acctest.Files{"Dockerfile": withShell + steps, "main.tf": ""})
			return applyError(t, env, tf, buildOf(dir, arguments...))
		}
		acctest.WantText(t, failure("COPPY . .\n"), "line 4 of", "unknown instruction: COPPY")
		acctest.WantText(t, failure("COPY main.tf .\n"), "line 4 of", "Terraform's own files are left out")
		acctest.WantText(t, failure("", `target = "web"`), `target stage "web" could not be found`)
		acctest.WantText(t, failure("RUN --mount=type=secret,id=npm,required true\n"), "line 4 of", "secret npm")

		acctest.WantText(t, failure("RUN echo context canceled $((6 * 7)); false\n"), "canceled 42")
		acctest.WantText(t, failure("RUN head -c 200000 /dev/zero | tr '\\0' x; echo; echo $((6 * 7)); false\n"), "to quote) 42")

		leaky := failure("RUN --mount=type=secret,id=npm rev /run/secrets/npm; false\n", `secrets_wo = { npm = "abcdefghijkl" }`)
		acctest.WantText(t, leaky, "because it mounts a secret")
		acctest.WantNoText(t, leaky, "lkjihgfedcba")

		_, err := env.Fly.SeedApp(emulator.App{Name: "bases"})
		env.Must(err)
		env.SeedImage("bases", "1", acctest.Image(t, "base"))
		acctest.WantText(t, failure("FROM "+env.Repository("bases").Tag("1").String()+"\n"), "line 4 of", "add a login for its registry")
	})
}

func TestRealBuildKitUsesANewSecretWhenTriggersChange(t *testing.T) {
	onRealBuildKit(t, func(t *testing.T, env *acctest.Env, dir string) {
		// The two tests share the daemon's cache, so each has a step of its own.
		step := "RUN --mount=type=secret,id=key wc -c < /run/secrets/key > /length # " + rand.Text() + "\nCOPY page /\n"
		tf := env.InProcess()
		for _, each := range []struct{ secret, page string }{{"short", "a"}, {"much longer", "a"}, {"much longer", "b"}} {
			acctest.WriteFiles(t, dir, acctest.Files{"Dockerfile": withShell + step, "page": each.page})
			tf.Must(buildOf(dir, fmt.Sprintf("secrets_wo = { key = %q }\ntriggers = { key = %d }", each.secret, len(each.secret))))
			acctest.WantEqual(t, "the length", layersOf(env, tf.Attr(buildAddress, "digest"))["length"], fmt.Sprintln(len(each.secret)))
		}
	})
}

func TestRealBuildKitEndsAStepAtCtrlC(t *testing.T) {
	onRealBuildKit(t, func(t *testing.T, env *acctest.Env, dir string) {
		// The step shares this machine's network. It holds a connection for as long as it runs.
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
		env.Must(err)
		defer listener.Close()
		step := "RUN sleep 3600 | nc " + strings.Replace(listener.Addr().String(), ":", " ", 1) + "\n"
		acctest.WriteFiles(t, dir, acctest.Files{"Dockerfile": withShell + step})
		ctx, interrupt := context.WithCancel(t.Context())
		defer interrupt()
		var hasEnded atomic.Bool
		go func() {
			if conn, err := listener.Accept(); err == nil {
				interrupt()
				_, _ = io.Copy(io.Discard, conn) // It ends with the step, in one way or another.
				hasEnded.Store(conn.Close() == nil)
			}
		}()
		_, err = env.InProcess().Apply(ctx, env.Config(buildOf(dir)))
		acctest.WantText(t, fmt.Sprint(err), "Interrupted")
		env.Await("the step to end", hasEnded.Load)
	})
}

func TestRealBuildKitPushesAgainAfterAnOutage(t *testing.T) {
	onRealBuildKit(t, func(t *testing.T, env *acctest.Env, dir string) {
		acctest.WriteFiles(t, dir, acctest.Files{"Dockerfile": acctest.Dockerfile, "page": "first"})
		var pushes atomic.Int32
		env.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
			if request.Route != "PUT /v2/{app}/manifests" || pushes.Add(1) > 1 {
				return nil
			}
			env.Fly.Builder().CutConnections()
			return &emulator.Fault{Kind: emulator.Fault408}
		})
		tf := env.InProcess()
		tf.Must(buildOf(dir, `config = "build = { compression = 'zstd' }"`))
		acctest.WantEqual(t, "the page", layersOf(env, tf.Attr(buildAddress, "digest"))["app/page"], "first")
	})
}

// BuildKit runs a step once for the builds that need it at the same time, with the secrets of either, and tells only one its line.
func TestRealBuildKitFailsAStepThatTwoBuildsShare(t *testing.T) {
	onRealBuildKit(t, func(t *testing.T, env *acctest.Env, dir string) {
		step := "RUN --mount=type=secret,id=npm sleep $PAUSE; cat /run/secrets/npm; false # " + rand.Text()
		acctest.WriteFiles(t, dir, acctest.Files{"Dockerfile": withShell + "ARG PAUSE=2\n" + step + "\n"})
		const secret = "only-the-first-has-it"
		second := fmt.Sprintf(`
			resource "fly_app" "second" { name = "$APP-2" }
			resource "fly_image_build" "second" {
				app     = fly_app.second.name
				context = %q
			}`, dir)
		tf := env.InProcess()
		tf.Parallelism = 2
		failures := applyError(t, env, tf, buildOf(dir, fmt.Sprintf("secrets_wo = { npm = %q }", secret))+second)
		acctest.WantNoText(t, failures, secret)
		acctest.WantEqual(t, "the errors that name the line", strings.Count(failures, "line 5 of"), 2)
	})
}
