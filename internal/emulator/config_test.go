package emulator_test

import (
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func TestConfigEcho(t *testing.T) {
	t.Parallel()
	f := start(t, emulator.Options{})
	sent := `{"image":"nginx","env":{},"auto_destroy":false,"standbys":[],"init":{"cmd":[],"swap_size_mb":0},
		"stop_config":{"timeout":60000000000},
		"statics":[{"guest_path":"/a","url_prefix":"/b"}],
		"services":[{"autostop":"off","autostart":false,"ports":[{"port":80,"force_https":false}],"checks":[{"interval":"120s"}]},
			{"autostop":"stop"},{"autostop":"suspend"}]}`
	sameJSON(t, f.post(machines, `{"config":`+sent+`}`).is(200).at("config"), `{"image":"nginx","init":{"swap_size_mb":0},
		"guest":{"cpu_kind":"shared","cpus":1,"memory_mb":256},"restart":{},"stop_config":{"timeout":"1m0s"},
		"statics":[{"guest_path":"/a","url_prefix":"/b","tigris_bucket":"","index_document":""}],
		"services":[{"autostop":false,"autostart":false,"ports":[{"port":80}],"checks":[{"interval":"2m0s"}],"force_instance_key":null},
			{"autostop":true,"force_instance_key":null},{"autostop":"suspend","force_instance_key":null}]}`)
}

func TestConfigEchoUnderOtherAnswers(t *testing.T) {
	t.Parallel()
	f := start(t, emulator.Options{Quirks: emulator.OtherAnswers()})
	sent := `{"image":"nginx","size":"performance-2x","services":[{"checks":[{"interval":"120s","timeout":"1ms","grace_period":"0s"}]}]}`
	sameJSON(t, f.post(machines, `{"config":`+sent+`}`).is(200).at("config"), `{"image":"docker-hub-mirror.fly.io/library/nginx:latest",
		"init":{},"dns":{},"guest":{"cpu_kind":"performance","cpus":2,"memory_mb":4096},"restart":{"policy":"on-failure","max_retries":10},
		"services":[{"checks":[{"interval":"1m0s","timeout":"1s","grace_period":"0s"}],"force_instance_key":null}]}`)
}

func TestUnknownConfigKeys(t *testing.T) {
	t.Parallel()
	create := `{"config":{"image":"nginx","later":{"big":12345678901234567890},"guest":{"newer":false},"env":{},
		"checks":{"up":{"newest":[]}},"containers":[{"name":"a","image":"b","cmd":[],"next":""}]}}`
	start(t, emulator.Options{}).post(machines, create).
		is(200, `"later":{"big":12345678901234567890}`, `"guest":{"newer":false}`, `"up":{"newest":[]}`, `"next":""`).
		lacks(`"env"`).lacks(`"cmd"`)
	start(t, emulator.Options{RejectUnknownConfig: true}).post(machines, create).is(400, "unknown field")
}

func TestRefusedConfigs(t *testing.T) {
	t.Parallel()
	f := start(t, emulator.Options{})
	for section, complaint := range map[string]string{
		`"image":""`:                                    "image, is required",
		`"image":"Not Valid"`:                           "invalid image identifier",
		`"image":"nginx@sha256:abc"`:                    "invalid image identifier",
		`"guest":{"cpu_kind":"shared-cpu-1x"}`:          "cpu_kind",
		`"guest":{"cpus":3,"memory_mb":1024}`:           "cpus",
		`"guest":{"memory_mb":5000}`:                    "256 MiB increment",
		`"guest":{"memory_mb":4096}`:                    "cannot exceed 2048",
		`"guest":{"cpus":4,"memory_mb":256}`:            "minimum required 1024",
		`"guest":{"gpu_kind":"h100"}`:                   "gpu_kind",
		`"size":"shared-cpu-1x","guest":{}`:             "cannot be used with guest",
		`"restart":{"policy":"on-fail"}`:                "restart.policy",
		`"schedule":"yearly"`:                           "schedule",
		`"stop_config":{"timeout":"6m"}`:                "stop_config.timeout",
		`"stop_config":{"timeout":"soon"}`:              "invalid duration",
		`"env":{"A":1}`:                                 "cannot unmarshal",
		`"services":[{"autostart":"true"}]`:             "cannot unmarshal",
		`"services":[{"autostop":"yes"}]`:               "autostop",
		`"services":[{"ports":[{"handlers":["x"]}]}]`:   "handlers",
		`"services":[{"ports":[{"start_port":1}]}]`:     "range",
		`"services":[{}],"standbys":["a"]`:              "standbys",
		`"files":[{"guest_path":"/a"}]`:                 "exactly one",
		`"files":[{"guest_path":"/a","raw_value":"*"}]`: "base64",
		`"mounts":[{},{}]`:                              "only 1 volume",
	} {
		f.post(machines, `{"config":{"image":"nginx",`+section+`}}`).is(400, complaint)
	}
	f.post(machines, `{}`).is(400, "no config")
	equal(t, len(f.AllMachines("web")), 0)
}
