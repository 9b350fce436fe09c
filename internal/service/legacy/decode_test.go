package legacy_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/legacy"
)

func TestDecodeFillsInWhatOldStateLacks(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ typeName, old, want string }{
		{
			"fly_app", `{"name": "a", "id": null, "appurl": "", "orgid": "o"}`,
			`{"app_url":"https://a.fly.dev","appurl":"https://a.fly.dev","assign_shared_ip_address":false,"hostname":"a.fly.dev","id":"a","name":"a","org_id":"o","orgid":"o"}`,
		},
		{
			"fly_ip", `{"app": "a", "type": "v6", "address": "2001:db8::1", "id": "", "region": ""}`,
			`{"address":"2001:db8::1","app":"a","id":"2001:db8::1","region":"global","type":"v6"}`,
		},
		{
			"fly_volume", `{"app": "a", "id": "vol_1", "name": "Data", "region": "sea", "size": 3, "internalid": "7"}`,
			`{"app":"a","current_region":"sea","current_size":3,"id":"vol_1","name":"Data","region":"sea","size":3}`,
		},
	} {
		if got, err := legacy.Decode(test.typeName, []byte(test.old)); err != nil || string(got) != test.want {
			t.Errorf("%s gives %s, %v; want %s", test.old, got, err, test.want)
		}
	}
}

func TestStateThatCannotBeTakenOverIsRefused(t *testing.T) {
	t.Parallel()
	stategraph := parseState(t, fixture(t, "stategraph", stateName)).managed()
	workspace := acctest.Emulated(t, emulator.Options{}).InProcess()
	for name, test := range map[string]struct {
		typeName, state string
		want            []string
	}{
		"stategraph's app":     {"fly_app", string(stategraph[0].attributes()), []string{"network, org_slug, status", "terraform state rm", "import"}},
		"stategraph's machine": {"fly_machine", string(stategraph[1].attributes()), []string{"guest", "terraform state rm", "import"}},
		"ampbase's app":        {"fly_app", `{"id": "a", "name": "a", "org": "o", "network": null, "internal_numeric_id": 7}`, []string{"internal_numeric_id", "import"}},
		"a stranger in a mount": {
			"fly_machine", `{"app": "a", "id": "1", "region": "lhr", "mounts": [{"volume": "v", "path": "/v", "label": "x"}]}`,
			[]string{"label", "terraform state rm", "import"},
		},
		"a value of another type": {"fly_machine", `{"app": "a", "id": "1", "region": "lhr", "cmd": "run"}`, []string{"cmd", "terraform state rm", "import"}},
		"a blanked machine":       {"fly_machine", `{"app": "a", "id": "", "name": "", "region": ""}`, []string{"fly machine list -a a", `"a,MACHINE_ID"`}},
		"a blanked app":           {"fly_app", `{"id": "", "name": ""}`, []string{"Its name is empty", "fly apps list", `"APP"`}},
		"a blanked address":       {"fly_ip", `{"app": "a", "address": "", "type": ""}`, []string{"fly ips list -a a", `"a,ADDRESS"`}},
		"a blanked volume":        {"fly_volume", `{"app": "", "id": ""}`, []string{"fly volumes list -a APP", `"APP,VOLUME_ID"`}},
		"a blanked certificate":   {"fly_cert", `{"app": "a", "hostname": null}`, []string{"fly certs list -a a", `"a,HOSTNAME"`}},
		"no JSON":                 {"fly_app", ``, []string{"not a JSON object"}},
	} {
		t.Run(name, func(t *testing.T) {
			err := workspace.Open(t.Context(), "", test.typeName+".this", 0, []byte(test.state))
			if err == nil {
				t.Fatal("it was taken over")
			}
			acctest.WantText(t, err.Error(), test.want...)
		})
	}
}

// FuzzDecode checks that whatever is taken over still names the object that it named.
func FuzzDecode(f *testing.F) {
	for _, folder := range []string{flyApps20.folder(), flyApps23.folder(), fork.folder(), "blanked", "stategraph"} {
		for _, resource := range parseState(f, fixture(f, folder, stateName)).managed() {
			f.Add(resource.Type, resource.attributes())
		}
	}
	f.Add("fly_secrets", []byte(`{}`))
	f.Add("fly_app", []byte(`null`))
	f.Add("fly_app", []byte(`{"name": "a", "appurl": {}, "assign_shared_ip_address": []}`))
	naming := map[string]string{"fly_app": "name", "fly_ip": "app address", "fly_cert": "app hostname", "fly_volume": "app id", "fly_machine": "app id region"}

	f.Fuzz(func(t *testing.T, typeName string, old []byte) {
		decoded, err := legacy.Decode(typeName, old)
		if err != nil {
			return
		}
		var before, after map[string]json.RawMessage
		if naming[typeName] == "" || json.Unmarshal(old, &before) != nil || json.Unmarshal(decoded, &after) != nil {
			t.Fatalf("took over the %s %s as %s", typeName, old, decoded)
		}
		for key := range strings.FieldsSeq(naming[typeName]) {
			var was, is string
			if json.Unmarshal(before[key], &was) != nil || json.Unmarshal(after[key], &is) != nil || is == "" || is != was {
				t.Errorf("%s was %s and is %s", key, before[key], after[key])
			}
		}
		for _, pair := range [][2]string{{"orgid", "org_id"}, {"appurl", "app_url"}, {"cputype", "cpu_type"}, {"memorymb", "memory"}, {"privateip", "private_ip"}} {
			if !bytes.Equal(after[pair[0]], after[pair[1]]) {
				t.Errorf("%s is %s and %s is %s", pair[0], after[pair[0]], pair[1], after[pair[1]])
			}
		}
	})
}
