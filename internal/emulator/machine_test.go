package emulator_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func TestMachineLife(t *testing.T) {
	t.Parallel()
	f := start(t, emulator.Options{})
	created := f.post(machines, `{"name":"a","region":"ams","config":{"image":"nginx","env":{"A":"1"}}}`).
		is(200, `"state":"created"`, `"registry":"docker-hub-mirror.fly.io","repository":"library/nginx","tag":"latest"`, `"private_ip":"fdaa:`)
	path := machines + "/" + created.at("id")
	f.get(path + "/wait?version=" + created.at("instance_id")).is(200)
	f.get(path).is(200, `"state":"started"`)

	updated := f.post(path, `{"name":"ignored","config":{"image":"nginx:2"}}`).is(200, `"state":"replacing"`, `"name":"a"`).lacks(`"env"`)
	f.get(path+"/wait?version="+created.at("instance_id")).is(408, "currently replaced")
	f.get(path + "/wait?version=" + updated.at("instance_id")).is(200)
	equal(t, f.only().Boots, 2)
	f.get(path+"/versions").is(200, created.at("instance_id"), updated.at("instance_id"))

	f.delete(path).is(412, "not currently stopped")
	f.post(path+"/stop", `{}`).is(200)
	f.get(path + "/wait?state=stopped").is(200)
	f.get(path+"/events").is(200, `"requested_stop":true`)
	f.delete(path).is(200)
	f.get(path + "/wait?state=destroyed").is(200)

	f.get(path).is(200, `"state":"destroyed"`)
	f.delete(path).is(404, "machine not found")
	f.post(path, `{"config":`+nginx+`}`).is(404)
	equal(t, f.get(machines).body, "[]")
	f.get(machines+"?include_deleted=true").is(200, created.at("id"))
	equal(t, f.Leftovers(), []string{"app web"})
	f.post(machines, `{"name":"a","config":`+nginx+`}`).is(200)
}

func TestChangesTakeTime(t *testing.T) {
	t.Parallel()
	f := start(t, emulator.Options{BootTime: frozen})
	update := `{"config":` + nginx + `}`

	fresh := machines + "/" + f.post(machines, update).at("id")
	f.post(fresh+"/start", "").is(412, "unable to start machine from current state: 'created'")
	f.post(fresh, update).is(409, "concurrent update")
	f.get(fresh+"/wait?timeout=1").is(408, "failed to reach desired state, started, currently created")
	f.get(fresh+"/wait?timeout=61").is(400, "[1s, 1m0s]")
	f.get(fresh + "/wait?state=asleep").is(400)

	_, stopping := f.seed("started", nginx)
	f.post(stopping+"/stop", "").is(200)
	f.post(stopping+"/start", "").is(409, "currently stopping")

	_, replacing := f.seed("started", nginx)
	f.post(replacing, update).is(200)
	f.post(replacing, update).is(409, "concurrent update")
	f.post(replacing+"/start", "").is(412, "refusing to start")
	// A wait without a version is satisfied by the version that is being replaced.
	f.get(replacing + "/wait?state=started").is(200)
}

func TestMisbehavingImages(t *testing.T) {
	t.Parallel()
	once := `"restart":{"policy":"no"}`
	for name, test := range map[string]struct {
		config, state, event string
		boots                int
	}{
		"unpullable":    {`{"image":"emulator/unpullable"}`, "failed", `"status":"failed"`, 0},
		"crash loop":    {`{"image":"emulator/crash"}`, "stopped", `"restart_count":2,"exit_event":{"exit_code":1,"restarting":true`, 11},
		"retries":       {`{"image":"emulator/crash","restart":{"max_retries":2}}`, "stopped", `"exit_code":1`, 3},
		"oom":           {`{"image":"emulator/oom",` + once + `}`, "stopped", `"exit_code":137,"oom_killed":true`, 1},
		"exit 0":        {`{"image":"emulator/exit-0"}`, "stopped", `"exit_event":{"exited_at"`, 1},
		"auto destroy":  {`{"image":"emulator/exit-0","auto_destroy":true}`, "destroyed", `"type":"exit"`, 1},
		"unhealthy":     {`{"image":"emulator/unhealthy"}`, "started", `"status":"started"`, 1},
		"false command": {`{"image":"alpine","init":{"cmd":["sh","-c","false"]},` + once + `}`, "stopped", `"exit_code":1`, 1},
		"true command":  {`{"image":"alpine","init":{"exec":["/bin/true"]},` + once + `}`, "stopped", `"exit_event":{"exited_at"`, 1},
		"container":     {`{"containers":[{"name":"a","image":"nginx"},{"name":"b","image":"emulator/crash"}],` + once + `}`, "stopped", `"exit_code":1`, 1},
		"pinned": {`{"image":"docker-hub-mirror.fly.io/emulator/crash:v1@sha256:` + strings.Repeat("a", 64) + `",` + once + `}`,
			"stopped", `"exit_code":1`, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := start(t, emulator.Options{})
			_, path := f.launch(test.config)
			equal(t, f.only().State, test.state)
			equal(t, f.only().Boots, test.boots)
			f.get(path+"/events?limit=50").is(200, test.event)
			equal(t, len(f.Timeline("web")), 1)
		})
	}
}

func TestWaitEndsWhenTheStateCannotCome(t *testing.T) {
	t.Parallel()
	f := start(t, emulator.Options{})
	path := machines + "/" + f.post(machines, `{"config":{"image":"emulator/unpullable"}}`).at("id")
	f.get(path+"/wait").is(409, "currently failed")
	f.get(path + "/wait?state=settled").is(200)
}

func TestWaitFromAnEventSeesAStateThatHasPassed(t *testing.T) {
	t.Parallel()
	f := start(t, emulator.Options{})
	created := f.post(machines, `{"config":{"image":"emulator/exit-0"}}`)
	f.Settle()
	launch := decode[[]struct{ ID string }](created.at("events"))[0].ID
	f.get(machines + "/" + created.at("id") + "/wait?from_event_id=" + launch).is(200)
}

func TestRestartPolicies(t *testing.T) {
	t.Parallel()
	f := start(t, emulator.Options{})
	id, _ := f.seed("started", `{"image":"nginx","restart":{"policy":"always"}}`)
	f.check(f.ExitMachine("web", id, 0))
	equal(t, f.only().State, "started")

	f.check(f.EditMachineConfig("web", id, func(config map[string]json.RawMessage) { delete(config, "restart") }))
	equal(t, f.only().Boots, 2)
	f.check(f.ExitMachine("web", id, 0))
	equal(t, f.only().State, "stopped")
}

func TestMachineActions(t *testing.T) {
	t.Parallel()
	f := start(t, emulator.Options{})
	_, path := f.launch(nginx)
	f.post(path+"/exec", `{"command":["echo","hi"]}`).is(200, `{"stdout":"hi\n"}`)
	f.post(path+"/exec", `{"cmd":"false"}`).is(200, `"exit_code":1`)

	f.post(path+"/restart", "").is(200)
	equal(t, f.only().Boots, 2)
	f.post(path+"/signal", `{"signal":"SIGKILL"}`).is(200)
	equal(t, f.only().Boots, 3)

	f.post(path+"/suspend", "").is(200)
	equal(t, f.only().State, "suspended")
	f.post(path+"/exec", `{"cmd":"true"}`).is(412)
	f.post(path+"/start", "").is(200, `"previous_state":"suspended"`)
	equal(t, f.only().State, "started")

	_, swapping := f.seed("started", `{"image":"nginx","init":{"swap_size_mb":512}}`)
	f.post(swapping+"/suspend", "").is(412, "swap")
}

func TestMetadataMakesNoVersion(t *testing.T) {
	t.Parallel()
	f := start(t, emulator.Options{})
	id, path := f.seed("started", `{"image":"nginx","later":1}`)
	before := f.only().InstanceID
	f.post(path+"/metadata/a%2Fb", `{"value":"x"}`).is(204)
	f.get(path).is(200, `"metadata":{"a/b":"x"}`, `"later":1`, before)
	f.get(machines+"?metadata.a/b=x").is(200, id)
	f.get(machines + "?metadata.a/b=y").lacks(id)
	f.delete(path + "/metadata/a%2Fb").is(204)
	equal(t, f.get(path+"/metadata").body, "{}")
}

func TestRegions(t *testing.T) {
	t.Parallel()
	f := start(t, emulator.Options{})
	create := func(region string) answer { return f.post(machines, `{"region":"`+region+`","config":`+nginx+`}`) }
	for asked, placed := range map[string]string{"": "iad", "any": "iad", "us": "iad", "eu": "ams", "sa": "gru", "lhr,eu": "lhr"} {
		equal(t, create(asked).is(200).at("region"), placed)
	}
	create("xyz").is(400, "not found")
	create("sea").is(400, "deprecated")

	f.SetRegionFull("lhr", true)
	create("lhr").is(422, `"status":"insufficient_capacity"`)
	equal(t, create("lhr,fra").at("region"), "fra")

	retired := must(f.SeedMachine("web", emulator.Machine{ID: "0123456789abcd", Region: "maa", Image: "nginx"}))
	f.post(machines+"/0123456789abcd", `{"region":"ams","config":`+nginx+`}`).is(400, "cannot be changed")
	f.post(machines+"/0123456789abcd", `{"region":"maa","config":`+nginx+`}`).is(200, retired.PrivateIP)
}

func TestOpenQuestionsAboutMachines(t *testing.T) {
	t.Parallel()
	withAndWithoutQuirks(t, func(f fly, other bool) {
		create := `{"name":"a","skip_launch":true,"config":` + nginx + `}`
		id := f.post(machines, create).is(200).at("id")
		path := machines + "/" + id
		f.post(machines, create).is(pick(other, 409, 422), "unique machine name violation, machine ID "+id)
		equal(f.t, f.only().State, pick(other, "stopped", "created"))

		f.post(path, `{"skip_launch":true,"config":`+nginx+`}`).is(200)
		equal(f.t, f.only().State, "stopped")
		f.get(path + "/wait?state=stopped").is(pick(other, 200, 400))

		first, second := f.ImageDigest("nginx"), f.PushImage("nginx:latest")
		f.post(path, `{"current_version":"stale","config":`+nginx+`}`).is(pick(other, 409, 412))
		f.post(path, `{"config":`+nginx+`}`).is(200)
		equal(f.t, f.only().State, pick(other, "stopped", "started"))
		equal(f.t, f.only().ImageDigest, pick(other, first, second))
		f.post(path+"/start", "").is(pick(other, 200, 412))

		f.delete(path + "?kill=true").is(pick(other, 200, 412))
		f.delete(path + "?force=true").is(pick(other, 404, 200))
		equal(f.t, f.only().State, "destroyed")
		f.get(path).is(pick(other, 200, 404))
	})
}

func TestImages(t *testing.T) {
	t.Parallel()
	f := start(t, emulator.Options{})
	const image = "registry.fly.io/web:v1"
	create := `{"config":{"image":"` + image + `"}}`
	f.HideImage(image, 1)
	f.post(machines, create).is(400, "failed to get manifest", "MANIFEST_UNKNOWN")
	good := f.post(machines, create).is(200).at("image_ref", "digest")

	f.PushImageLike(image, "emulator/unpullable")
	_, broken := f.launch(`{"image":"` + image + `"}`)
	f.get(broken).is(200, `"state":"failed"`)
	f.post(broken, `{"config":{"image":"`+image+"@"+good+`"}}`).is(200)
	f.Settle()
	f.get(broken).is(200, `"state":"started"`, `"digest":"`+good)

	f.HideImage(image, emulator.Forever)
	f.post(machines, create).is(400)
	f.post(machines, create).is(400)
}

const checked = `{"image":"nginx","checks":{"up":{"type":"tcp","port":80}},"services":[{"internal_port":8080,"checks":[{"type":"http"}]}]}`

func TestChecks(t *testing.T) {
	t.Parallel()
	withAndWithoutQuirks(t, func(f fly, other bool) {
		_, path := f.launch(checked)
		f.get(path).is(200, `"name":"up","status":"passing"`, `"name":"servicecheck-00-http-8080","status":"passing"`)
		updated := f.post(path, `{"config":`+strings.Replace(checked, "nginx", "emulator/unhealthy", 1)+`}`)
		equal(f.t, strings.Contains(updated.body, "passing"), other)
		f.Settle()
		f.get(path).is(200, `"state":"started"`, `"status":"critical"`).lacks("passing")
	})
}

func TestTimeline(t *testing.T) {
	t.Parallel()
	f := start(t, emulator.Options{})
	first, path := f.launch(checked)
	f.ResetTimeline("web")
	second := machines + "/" + f.post(machines, `{"skip_service_registration":true,"config":`+checked+`}`).at("id")
	f.Settle()
	f.get(second).is(200, `"cordoned":true`, "bg_deployments_compat")
	f.post(second+"/uncordon", "").is(200)
	f.post(path, `{"config":`+checked+`}`).is(200)
	f.Settle()
	f.post(second+"/cordon", "").is(200)

	timeline := f.Timeline("web")
	var counts []int
	for _, moment := range timeline {
		counts = append(counts, moment.Count)
	}
	equal(t, counts, []int{1, 2, 1, 2, 1})
	equal(t, timeline.Lowest(), 1)
	equal(t, timeline[4].IDs, []string{first})
}

func TestHostTrouble(t *testing.T) {
	t.Parallel()
	f := start(t, emulator.Options{})
	id, path := f.seed("stopped", nginx)
	f.check(f.SetHostFull("web", id, true))
	f.post(path+"/start", "").is(409, "could not reserve resource for machine")
	f.post(path, `{"config":`+nginx+`}`).is(409, "insufficient memory")

	f.check(f.SetHostUnreachable("web", id, true))
	f.get(path).is(200, `"host_status":"unreachable"`, `"incomplete_config"`, `"image_ref":{}`).lacks(`"config"`)
	f.post(path+"/lease", "").is(408)
	f.delete(path).is(408)
	f.delete(path + "?force=true").is(200)
}

func TestRepairHosts(t *testing.T) {
	t.Parallel()
	f := start(t, emulator.Options{})
	id, path := f.seed("stopped", nginx)
	f.check(f.SetHostFull("web", id, true))
	f.check(f.SetHostUnreachable("web", id, true))
	f.RepairHosts("web")
	f.post(path+"/start", "").is(200)
}

func TestDisabledHost(t *testing.T) {
	t.Parallel()
	f := start(t, emulator.Options{})
	id, path := f.seed("stopped", nginx)
	f.check(f.SetHostDisabled("web", id, true))
	f.post(path+"/start", "").is(503, "deploys to this host are temporarily disabled")
	f.post(path, `{"config":`+nginx+`}`).is(503, "deploys to this host are temporarily disabled")
	f.check(f.SetHostDisabled("web", id, false))
	f.post(path+"/start", "").is(200)
}
