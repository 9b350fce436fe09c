package machine_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

func liveJSON(t *testing.T, env *acctest.Env, path ...string) string {
	t.Helper()
	text, err := json.Marshal(env.MachineConfig().Get(path...))
	env.Must(err)
	return string(text)
}

func TestSizeIsSentKeptAndSpeltEitherWay(t *testing.T) {
	env, w := acctest.StartInProcess(t)
	w.Must(acctest.AppWithNginx("cpus = 8\nmemorymb = 8192\ncputype = \"shared\""))
	acctest.WantEqual(t, "guest", liveJSON(t, env, "guest"), `{"cpu_kind":"shared","cpus":8,"memory_mb":8192}`)
	w.WantPlan(acctest.AppWithNginx("cpus = 8\nmemory = 8192\ncpu_type = \"shared\""), nil)
	w.WantPlan(acctest.AppWithNginx(""), nil)

	w.MustDo(acctest.AppWithNginx("cpus = 2"), acctest.UpdatesMachine)
	acctest.WantEqual(t, "guest", liveJSON(t, env, "guest"), `{"cpu_kind":"shared","cpus":2,"memory_mb":4096}`)
	env.EditMachineConfig(map[string]string{"guest": `{"cpu_kind":"shared","cpus":2,"memory_mb":512}`})
	w.MustDo(acctest.AppWithNginx("cpus = 2"), nil)
	w.MustDo(acctest.AppWithNginx("cpus = 2\nmemorymb = 1024"), acctest.UpdatesMachine)
	acctest.WantEqual(t, "memory", w.Attr(acctest.MachineAddress, "memory"), "1024")
}

func TestWhatFlyWouldRefuseIsRefusedAtPlan(t *testing.T) {
	env, w := acctest.StartInProcess(t)
	service := func(port string) string { return `services = [{ internal_port = 80, ports = [` + port + `] }]` }
	for arguments, says := range map[string]string{
		`cputype = "shared-cpu-1x"`:                `write cpu_type = "shared" and cpus = 1`,
		`cpu_type = "fast"`:                        `"shared" or "performance"`,
		`memorymb = 5000`:                          "use memory = 2048, or cpus = 4 with memory = 5120",
		`memory = 300`:                             "use memory = 512",
		`cpus = 3`:                                 "one of 1, 2, 4, 6, 8",
		"memory = 256\nmemorymb = 512":             "remove one of them",
		`schedule = "yearly"`:                      `"hourly", "daily"`,
		`restart = { policy = "on-fail" }`:         `"on-failure"`,
		`cmd = ["a", null]`:                        "compact()",
		`stop_config = { timeout = "10" }`:         `with a unit, such as "15s"`,
		`metadata = { terraform_create_id = "x" }`: "provider's own use",
		`mounts = [{ volume = "a", path = "/a" }, { volume = "b", path = "/b" }]`: "one volume",
		`mounts = [{ volume = "a", path = "data" }]`:                              `such as "/data"`,
		`mounts = [{ volume = "a", path = "/a", extend_threshold_percent = 80 }]`: "add_size_gb = 1",
		`files = [{ guest_path = "/a" }]`:                                         "exactly one of content",
		`files = [{ guest_path = "/a", content_base64 = "not base64" }]`:          "filebase64()",
		`checks = { up = { type = "tcp", port = 80, interval = "1s" } }`:          `at least "2s"`,
		service(`{ port = 70000 }`):                                               "from 1 to 65535",
		service(`{ start_port = 1 }`):                                             "both start_port and end_port",
		service(`{ port = 443, handlers = ["https"] }`):                           `"tls", "http"`,
		service(`null`): "must not be null",
		service(`{ port = 80 }`) + "\nstandbys = [\"a\"]":                                   "without services",
		"desired_state = \"started\"\nschedule = \"daily\"":                                 "omit desired_state",
		"desired_state = \"started\"\nservices = [{ internal_port = 80, autostop = true }]": "beside autostop",
		`extra_config = "[]"`: "must be a JSON object",
		`extra_config = jsonencode({ guest = { cpus = 2 } })`:            "use cpu_type, cpus and memory",
		`extra_config = jsonencode({ restart = { policy = "always" } })`: "sets restart.policy, which has its own attribute",
	} {
		w.MustRefuse(acctest.AppWithNginx(arguments), says)
	}
	w.MustRefuse(acctest.AppWithMachine(`image = "https://Example.com/App"`), "image reference")
	w.MustRefuse(acctest.AppWithMachine(""), "image is required")
	acctest.WantEqual(t, "writes", env.Writes(), nil)
}

func TestValueThatFlyAlreadyHoldsIsNotRefused(t *testing.T) {
	env, w := acctest.StartInProcess(t)
	w.Must(acctest.AppWithNginx(""))
	env.EditMachineConfig(map[string]string{"stop_config": `{"signal":"SIGTERM"}`, "statics": `[{"guest_path":"/a","url_prefix":"/"}]`, "metrics": `{"port":9091,"path":"metrics"}`})
	w.MustImport(acctest.MachineAddress, "$APP,"+w.Attr(acctest.MachineAddress, "id"))
	w.WantPlan(acctest.AppWithNginx(`stop_config = { signal = "SIGTERM" }
statics = [{ guest_path = "/a", url_prefix = "/" }]
metrics = { port = 9091, path = "metrics" }`), nil)
}

func TestOmittedIsLeftAloneAndEmptyIsEnforced(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
		w.Must(acctest.AppWithNginx(""))
		env.EditMachineConfig(map[string]string{
			"services": `[{"protocol":"tcp","internal_port":80}]`, "future_field": `{"a":1}`,
			"env": `{"FLY_PROCESS_GROUP":"app","OUTSIDE":"x"}`, "metadata": `{"fly_release_id":"r1"}`,
		})
		w.MustDo(acctest.AppWithMachine(`image = "nginx:2"`), acctest.UpdatesMachine)
		acctest.WantEqual(t, "services", len(env.MachineConfig().List("services")), 1)
		acctest.WantEqual(t, "env", liveJSON(t, env, "env"), `{"FLY_PROCESS_GROUP":"app","OUTSIDE":"x"}`)

		w.MustDo(acctest.AppWithMachine("image = \"nginx:3\"\nservices = []\nenv = { A = \"b\" }\nmetadata = { team = \"web\" }"), acctest.UpdatesMachine)
		acctest.WantEqual(t, "services", len(env.MachineConfig().List("services")), 0)
		acctest.WantEqual(t, "env", liveJSON(t, env, "env"), `{"A":"b","FLY_PROCESS_GROUP":"app"}`)
		acctest.WantEqual(t, "metadata", liveJSON(t, env, "metadata"),
			`{"fly_release_id":"r1","team":"web","terraform_added_fields":"[\"env\",\"metadata.team\"]"}`)

		w.MustDo(acctest.AppWithMachine(`image = "nginx:3"`), acctest.UpdatesMachine)
		acctest.WantEqual(t, "env", liveJSON(t, env, "env"), `{"FLY_PROCESS_GROUP":"app"}`)
		acctest.WantEqual(t, "metadata", liveJSON(t, env, "metadata"), `{"fly_release_id":"r1"}`)
		acctest.WantEqual(t, "the unknown field", liveJSON(t, env, "future_field"), `{"a":1}`)
	})
}

func TestSpellingsAndLocalSettingsWriteNothing(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(_ *testing.T, env *acctest.Env, w *acctest.InProcess) {
		w.Must(acctest.AppWithNginx(`services = [{ internal_port = 80, autostop = true, checks = [{ type = "tcp", interval = "60s" }] }]
files = [{ guest_path = "/a", content = "hello" }]
extra_config = "{ \"rootfs\": { \"size_gb\": 10 } }"`))
		env.WantNoWrites(func() {
			w.MustDo(acctest.AppWithMachine(`image = "docker.io/library/nginx:latest"
services = [{ protocol = "tcp", internal_port = 80, autostop = "stop", ports = [], checks = [{ type = "tcp", interval = "1m" }] }]
files = [{ guest_path = "/a", content_base64 = "aGVsbG8=" }]
extra_config = jsonencode({ rootfs = { size_gb = 10 } })
wait_for = "healthy"
rollout = { group = "web" }
timeouts {
  update = "1h"
}`), acctest.UpdatesMachine)
		})
	})
}

func TestMetadataChangesWithoutARestart(t *testing.T) {
	env, w := acctest.StartInProcess(t)
	w.Must(acctest.AppWithNginx(`metadata = { a = "1", "b/c d" = "2" }`))
	w.MustDo(acctest.AppWithNginx(`metadata = { a = "3" }`), acctest.UpdatesMachine)
	machine := env.OnlyMachine()
	acctest.WantEqual(t, "boots", machine.Boots, 1)
	acctest.WantEqual(t, "metadata", [2]string{machine.Metadata["a"], machine.Metadata["b/c d"]}, [2]string{"3", ""})
}

func TestEnvChangeKeepsTheRunningDigest(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
		w.Must(acctest.AppWithNginx(""))
		running := env.OnlyMachine().ImageDigest
		pushed := env.Fly.PushImage("nginx")
		w.MustDo(acctest.AppWithNginx(`env = { A = "b" }`), acctest.UpdatesMachine)
		acctest.WantEqual(t, "digest", env.OnlyMachine().ImageDigest, running)
		w.MustDo(acctest.AppWithMachine(`image = "`+fly.PinImage("nginx", pushed)+`"`), acctest.UpdatesMachine)
		acctest.WantEqual(t, "digest", [2]string{env.OnlyMachine().ImageDigest, w.Attr(acctest.MachineAddress, "image_digest")}, [2]string{pushed, pushed})
	})
}

func TestUpdateDoesNotDisturbAMachineThatUsesThePrivateIP(t *testing.T) {
	_, w := acctest.StartInProcess(t)
	client := acctest.InApp("fly_machine", "client", "region = \"ams\"\nimage = \"nginx\"\nenv = { DB = fly_machine.m.privateip, ID = fly_machine.m.id, NAME = fly_machine.m.name }")
	w.Must(acctest.AppWithNginx("") + client)
	w.MustDo(acctest.AppWithMachine(`image = "nginx:2"`)+client, acctest.UpdatesMachine)
}

func TestRegionKeepsItsSpelling(t *testing.T) {
	env, w := acctest.StartInProcess(t)
	in := func(region string) string {
		return acctest.AppOnly + acctest.InApp("fly_machine", "m", "image = \"nginx\"\nregion = \""+region+"\"")
	}
	w.Must(in("eu"))
	current := env.OnlyMachine().Region
	acctest.WantEqual(t, "regions", [2]string{w.Attr(acctest.MachineAddress, "region"), w.Attr(acctest.MachineAddress, "current_region")}, [2]string{"eu", current})
	env.WantNoWrites(func() { w.MustDo(in(current), acctest.UpdatesMachine) })
	w.WantPlan(in("syd"), acctest.ReplacesMachine)
}

func TestContainersGoThroughExtraConfig(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
		containers := func(more string) string {
			return acctest.AppWithMachine(`extra_config = jsonencode({ guest = { max_memory_mb = 1024 }, containers = [
  { name = "app", image = "nginx" }, { name = "side", image = "redis", stop = { timeout = "60s" }` + more + ` }] })`)
		}
		w.Must(containers(""))
		acctest.WantEqual(t, "guest", liveJSON(t, env, "guest"), `{"cpu_kind":"shared","cpus":1,"max_memory_mb":1024,"memory_mb":256}`)
		warnings := w.WantPlan(containers(`, dependson = []`), acctest.UpdatesMachine).Warnings
		acctest.WantText(t, strings.Join(warnings, "\n"), "containers[1].dependson", `"depends_on"`)

		env.EditMachineConfig(map[string]string{"containers": `[{"name":"app","image":"nginx"}]`})
		w.MustDo(containers(""), acctest.UpdatesMachine)
		acctest.WantEqual(t, "containers", len(env.MachineConfig().List("containers")), 2)
		w.MustDo(acctest.AppWithNginx(""), acctest.UpdatesMachine)
		acctest.WantEqual(t, "what is left", liveJSON(t, env, "containers")+liveJSON(t, env, "guest", "max_memory_mb"), "nullnull")
	})
}

func TestStandbyStaysStopped(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, w *acctest.InProcess) {
		standby := func(image string) string {
			return acctest.AppWithNginx("") + acctest.InApp("fly_machine", "standby", "region = \"ams\"\nstandbys = [fly_machine.m.id]\nimage = \""+image+"\"")
		}
		w.Must(standby("nginx"))
		w.MustDo(standby("nginx:2"), acctest.Actions{"fly_machine.standby": driver.Update})
		acctest.WantEqual(t, "boots", env.Fly.Machines(env.App)[1].Boots, 0)
	})
}

func TestAccIgnoredImageIsLeftToFlyctl(t *testing.T) {
	t.Parallel()
	env := acctest.Emulated(t, emulator.Options{})
	config := func(more string) string {
		return acctest.AppWithNginx("wait_for = \"started\"\nlifecycle {\nignore_changes = [image, memorymb]\n}\nmemorymb = 256\n" + more)
	}
	cli := env.CLI().Configure(config(""))
	cli.Apply()
	env.EditMachineConfig(map[string]string{
		"image": `"registry.fly.io/app:deployment-7"`, "restart": `{"policy":"always"}`, "guest": `{"cpu_kind":"shared","cpus":1,"memory_mb":1024}`,
	})
	cli.WantEmptyPlan()
	cli.Configure(config(`env = { A = "b" }`)).Apply()
	live := env.MachineConfig()
	acctest.WantText(t, live.String("image"), "registry.fly.io/app:deployment-7@sha256:")
	acctest.WantEqual(t, "the rest", live.String("restart", "policy")+live.String("env", "A")+liveJSON(t, env, "guest", "memory_mb"), "alwaysb1024")
}

func TestTagOfAnImportedMachineDoesNotPull(t *testing.T) {
	env, w := acctest.StartInProcess(t)
	w.Must(acctest.AppWithNginx(""))
	w.Must(acctest.AppWithNginx(`cmd = ["a"]`))
	env.Fly.PushImage("nginx")
	w.MustImport(acctest.MachineAddress, "$APP,"+w.Attr(acctest.MachineAddress, "id"))
	acctest.WantText(t, w.Attr(acctest.MachineAddress, "image"), "@sha256:")
	env.WantNoWrites(func() { w.Must(acctest.AppWithNginx(`cmd = ["a"]`)) })
}

func TestExplicitFalseIsSentWhereFlyChoosesTheDefault(t *testing.T) {
	env, w := acctest.StartInProcess(t)
	serving := func(more string) string {
		return acctest.AppWithNginx(`services = [{ internal_port = 80, ports = [{ port = 80` + more + ` }] }]`)
	}
	w.Must(serving(""))
	w.Must(serving(", http_options = { compress = false }"))
	acctest.WantText(t, liveJSON(t, env, "services"), `"compress":false`)
	w.Must(serving(""))
	acctest.WantEqual(t, "compress is still sent", strings.Contains(liveJSON(t, env, "services"), "compress"), false)
}

// ignore_changes gives the plan one spelling as it was, beside the other as it is written.
func TestAccMainVariablesAndEitherIgnoredSpelling(t *testing.T) {
	t.Parallel()
	env := acctest.Emulated(t, emulator.Options{})
	config := func(written, ignored string) string {
		return `variable "service" { default = { internal_port = 80 } }
variable "check" { default = { type = "tcp", port = 80 } }
` + acctest.AppWithNginx("services = [var.service]\nchecks = { up = var.check }\n"+written+" = 256\nlifecycle {\nignore_changes = ["+ignored+"]\n}")
	}
	cli := env.CLI().Configure(config("memory", "memorymb"))
	cli.Must("validate")
	cli.Apply()
	env.EditMachineConfig(map[string]string{"guest": `{"cpu_kind":"shared","cpus":1,"memory_mb":1024}`})
	cli.WantEmptyPlan()
	cli.Configure(config("memorymb", "memory")).WantEmptyPlan()
	acctest.WantText(t, cli.Configure(acctest.AppWithNginx("services = [{ internal_port = null }]")).MustFail("plan"), "services[0].internal_port")
}

func TestAccIgnoreChangesLeavesAnImportedArgumentToFlyctl(t *testing.T) {
	t.Parallel()
	env := acctest.Emulated(t, emulator.Options{})
	_, err := env.Fly.SeedApp(emulator.App{Name: env.App})
	env.Must(err)
	machine, err := env.Fly.SeedMachine(env.App, emulator.Machine{Region: "ams", Config: json.RawMessage(
		`{"image": "nginx", "env": {"A": "b"}, "services": [{"protocol": "tcp", "internal_port": 80}]}`)})
	env.Must(err)
	cli := env.CLI().Configure(acctest.AppWithNginx(""))
	cli.Must("import", "fly_app.a", env.App)
	cli.Must("import", acctest.MachineAddress, env.App+","+machine.ID)
	acctest.WantText(t, cli.Must("plan"), "- services", "1 to change")
	cli.Configure(acctest.AppWithNginx("lifecycle {\nignore_changes = [services]\n}")).WantEmptyPlan()
}
