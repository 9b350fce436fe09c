package lifecycles_test

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// A subject is a resource with its surroundings. The apps $APP and $APP-b exist before Terraform runs.
type subject struct {
	name, typeName string
	// identity lists the arguments that say which object it is.
	identity []argument
	// unique names the arguments that must change for the old and the new object to exist at once.
	unique []string
	// editable is an argument that changes in place, if there is one.
	editable argument
	// body is the rest of its block, and around is the other resources. There, $IT is the subject's address.
	body, around string
	// objects returns what an instance in state says that Fly has.
	objects func(attributes) []object
	// outside makes a change at Fly that Terraform does not know of.
	outside func(*acctest.Env, attributes)
	// endings has, by feature, how each apply of the case ends, where that is not the feature's default.
	endings map[string][]ending
}

// An argument has two HCL expressions: its first value, and one to change it to.
type argument struct{ name, value, other string }

func subjectOfType(typeName string) (subject, bool) {
	all := subjects()
	index := slices.IndexFunc(all, func(s subject) bool { return s.typeName == typeName })
	if index < 0 {
		return subject{}, false
	}
	return all[index], true
}

func subjects() []subject {
	var (
		app      = argument{"app", `"$APP"`, `"$APP-b"`}
		region   = argument{"region", `"ams"`, `"fra"`}
		name     = argument{"name", `"one"`, `"two"`}
		hostname = argument{"hostname", `"one.example.com"`, `"two.example.com"`}
		image    = argument{"image", `"nginx:1"`, `"nginx:2"`}
	)
	return append(serviceSubjects(app, name, region), []subject{{
		name: "app", typeName: "fly_app", unique: []string{"name"},
		identity: []argument{{"name", `"$APP-c"`, `"$APP-d"`}, {"org", `"personal"`, `"acme"`}, {"network", `"one"`, `"two"`}},
		editable: argument{"assign_shared_ip_address", "false", "true"},
		around: block("fly_volume", "v", "app = $IT.name", dataVolume) +
			block("fly_machine", "m", "app = $IT.name", nginxInAms, acctest.MountAtData("fly_volume.v.id")) +
			block("fly_ip", "ip", "app = $IT.name", `type = "v4"`) +
			block("fly_secrets", "s", "app = $IT.name", `values = { KEY = "one" }`),
		objects: func(a attributes) []object {
			objects := []object{{key: key("app", a.Name)}}
			if a.SharedIP != "" {
				objects = append(objects, object{key: key("ip", a.Name, a.SharedIP)})
			}
			return objects
		},
		outside: func(env *acctest.Env, a attributes) {
			_, err := env.Fly.SeedVolume(a.Name, emulator.Volume{Name: "other", Region: "ams", SizeGB: 1})
			env.Must(err)
		},
		endings: map[string][]ending{
			// Fly would delete what the app holds.
			"replace": {failed}, "taint": {failed}, "target": {failed},
			"unknown_name_same": {refused}, "unknown_name_changed": {refused},
			// The name is taken.
			"create_before_destroy": {failed},
			// A new name would replace its volume.
			"create_before_destroy_new_name": {refused}, "deposed": {refused, refused},
			// These cannot change.
			"unknown_org_changed": {failed}, "unknown_network_changed": {failed},
		},
	}, {
		name: "dedicated_ip", typeName: "fly_ip",
		identity: []argument{app, {"type", `"v4"`, `"v6"`}, region},
		objects:  ipObjects, outside: releaseIP,
		endings: map[string][]ending{"rename": {refused}},
	}, {
		name: "shared_ip", typeName: "fly_ip", unique: []string{"app"},
		identity: []argument{app, {"type", `"shared_v4"`, `"v4"`}},
		objects:  ipObjects, outside: releaseIP,
		endings: map[string][]ending{"create_before_destroy": {failed}},
	}, {
		name: "named_machine", typeName: "fly_machine", unique: []string{"name"},
		identity: []argument{app, name, region}, editable: image,
		objects: machineObjects, outside: destroyMachine,
		endings: map[string][]ending{"create_before_destroy": {failed}, "no_refresh": {failed, applied}, "late_plan": {failed, applied}},
	}, {
		// A second machine mounts a second volume of the same name, so that there is a wrong volume to take.
		name: "unnamed_machine", typeName: "fly_machine",
		identity: []argument{app, region, {"mounts", `[{ volume = "data", path = "/data" }]`, `[{ volume = "spare", path = "/data" }]`}}, editable: image,
		body: "depends_on = [fly_volume.v, fly_volume.spare]",
		around: block("fly_volume", "v", "count = 2", inApp, dataVolume) +
			block("fly_volume", "spare", inApp, `name = "spare"`, `region = "ams"`, "size = 1") +
			block("fly_machine", "m", inApp, nginxInAms, acctest.MountAtData(`"data"`), "depends_on = [fly_volume.v]"),
		objects: machineObjects, outside: destroyMachine,
		endings: map[string][]ending{
			"no_refresh": {failed, applied}, "late_plan": {failed, applied},
			"rename": {refused},
			// The old machine still has the volume, so nothing is deposed.
			"create_before_destroy": {failed}, "deposed": {failed, applied},
			// There is no such volume in the new place.
			"unknown_app_changed": {failed}, "unknown_region_changed": {failed},
		},
	}, {
		name: "group", typeName: "fly_machine_group", unique: []string{"name"},
		identity: []argument{app, name}, editable: argument{"regions", "{ ams = 2 }", "{ ams = 1 }"},
		body: `image = "nginx"`,
		objects: func(a attributes) (objects []object) {
			for _, member := range a.Machines {
				objects = append(objects, object{key: key("machine", a.App, member.ID)})
			}
			return objects
		},
		outside: func(env *acctest.Env, a attributes) {
			env.Change(http.MethodPost, "/apps/$APP/machines", fmt.Sprintf(`{"region": "ams", "config": %s}`, env.Fly.Machines(a.App)[0].Config))
		},
		endings: map[string][]ending{
			"create_before_destroy": {failed},
			// The apply would destroy more members than the plan showed.
			"no_refresh": {failed, applied}, "late_plan": {failed, applied},
		},
	}, {
		// Its image stays in the registry when it goes, so only its app is judged, and that every apply ends in an empty plan.
		name: "image", typeName: "fly_registry_image", identity: []argument{app}, editable: argument{"tag", `"one"`, `"two"`},
		body:    `source = "registry.fly.io/$APP:seed"`,
		objects: func(a attributes) []object { return []object{{key: key("app", a.App), onlyRefersTo: true}} },
		outside: func(env *acctest.Env, a attributes) { env.Fly.PushImage("registry.fly.io/" + a.App + ":one") },
	}, {
		name: "deployment", typeName: "fly_deployment", unique: []string{"app"},
		identity: []argument{app},
		editable: argument{"scale", "{ web = { ams = 2 }, worker = { ams = 2 } }", "{ web = { ams = 1 }, worker = { ams = 2 } }"},
		body:     fmt.Sprintf("image = \"nginx\"\nconfig = %q", flyToml),
		objects: func(a attributes) (objects []object) {
			for name, group := range a.ProcessGroups {
				for region, count := range group.Regions {
					for i := range count {
						objects = append(objects, object{key: memberKey(a.App, name, region, i)})
					}
				}
			}
			return objects
		},
		outside: func(env *acctest.Env, a attributes) {
			machines := env.Fly.Machines(a.App)
			web := machines[slices.IndexFunc(machines, func(machine emulator.Machine) bool { return deployedGroup(machine) == "web" })]
			env.Change(http.MethodPost, "/apps/$APP/machines", fmt.Sprintf(`{"region": "ams", "config": %s}`, web.Config))
		},
		endings: map[string][]ending{
			// An app has only one deployment.
			"create_before_destroy": {failed},
			// The apply would destroy more members than the plan showed.
			"no_refresh": {failed, applied}, "late_plan": {failed, applied},
		},
	}, {
		name: "volume", typeName: "fly_volume",
		identity: []argument{app, name, region, {"encrypted", "true", "false"}}, editable: argument{"size", "1", "2"},
		around:  block("fly_machine", "m", "app = $IT.app", "region = $IT.region", `image = "nginx"`, acctest.MountAtData("$IT.id")),
		objects: func(a attributes) []object { return []object{{key: key("volume", a.App, a.ID)}} },
		outside: func(env *acctest.Env, a attributes) {
			destroyMachine(env, attributes{ID: env.OnlyMachine().ID})
			env.Change(http.MethodDelete, "/apps/$APP/volumes/"+a.ID, "")
		},
		endings: map[string][]ending{
			"no_refresh": {failed, applied}, "late_plan": {failed, applied},
			// The machine is not targeted, and still mounts the volume.
			"target": {failed},
			// The plan keeps the volume, and the apply refuses to replace it.
			"unknown_app_changed": {failed}, "unknown_name_changed": {failed},
			"unknown_region_changed": {failed}, "unknown_encrypted_changed": {failed},
			"rename": {refused},
		},
	}, {
		name: "secrets", typeName: "fly_secrets",
		identity: []argument{app}, editable: argument{"values", `{ KEPT = "one", EDITED = "one" }`, `{ KEPT = "one", EDITED = "two" }`},
		objects: func(a attributes) (objects []object) {
			for name, value := range a.Values {
				objects = append(objects, object{key: key("secret", a.App, name), value: value})
			}
			return objects
		},
		outside: func(env *acctest.Env, _ attributes) { env.Change(http.MethodDelete, "/apps/$APP/secrets/KEPT", "") },
	}, {
		name: "cert", typeName: "fly_cert", unique: []string{"hostname"},
		identity: []argument{app, hostname},
		objects:  func(a attributes) []object { return []object{{key: key("certificate", a.App, a.Hostname)}} },
		outside:  deleteCertificate,
		endings:  map[string][]ending{"create_before_destroy": {failed}},
	}, {
		name: "cert_validation", typeName: "fly_cert_validation",
		identity: []argument{app, hostname},
		body:     "depends_on = [fly_cert.one, fly_cert.two, fly_cert.b]\ntimeouts { create = \"10s\" }",
		around: block("fly_cert", "one", inApp, "hostname = "+hostname.value) + block("fly_cert", "two", inApp, "hostname = "+hostname.other) +
			block("fly_cert", "b", "app = "+app.other, "hostname = "+hostname.value),
		objects: func(a attributes) []object {
			return []object{{key: key("certificate", a.App, a.Hostname), onlyRefersTo: true}}
		},
		outside: deleteCertificate,
		endings: map[string][]ending{"no_refresh": {failed, applied}, "late_plan": {failed, applied}},
	}, {
		name: "peer", typeName: "fly_wireguard_peer", unique: []string{"name", "public_key"},
		identity: []argument{
			name, region, {"org", `"personal"`, `"acme"`}, {"network", `"default"`, `"tenant"`},
			{"public_key", `"AQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQE="`, `"AgICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgI="`},
		},
		objects: func(a attributes) []object { return []object{{key: key("peer", a.Org, a.Name), value: a.PublicKey}} },
		outside: func(env *acctest.Env, a attributes) { env.Must(env.Fly.RemovePeer(a.Org, a.Name)) },
		endings: map[string][]ending{"create_before_destroy": {failed}},
	}}...)
}

const (
	inApp      = `app = "$APP"`
	nginxInAms = "image = \"nginx\"\nregion = \"ams\""
	dataVolume = "name = \"data\"\nregion = \"ams\"\nsize = 1"

	// flyToml mounts the volumes named deployedVolume, of which an app needs deployedVolumeCount.
	deployedVolume      = "worker_data"
	deployedVolumeCount = 2
	flyToml             = `primary_region = "ams"
[processes]
web = "bin/web"
worker = "bin/worker"
[deploy]
release_command = "bin/migrate"
[http_service]
processes = ["web"]
internal_port = 80
[[mounts]]
processes = ["worker"]
source = "` + deployedVolume + `"
destination = "/data"
`
)

func ipObjects(a attributes) []object      { return []object{{key: key("ip", a.App, a.Address)}} }
func machineObjects(a attributes) []object { return []object{{key: key("machine", a.App, a.ID)}} }

func releaseIP(env *acctest.Env, a attributes) {
	env.Change(http.MethodDelete, "/apps/$APP/ip_assignments/"+a.Address, "")
}

func destroyMachine(env *acctest.Env, a attributes) {
	env.Change(http.MethodDelete, "/apps/$APP/machines/"+a.ID+"?force=true", "")
}

func deleteCertificate(env *acctest.Env, a attributes) {
	env.Change(http.MethodDelete, "/apps/$APP/certificates/"+a.Hostname, "")
}
