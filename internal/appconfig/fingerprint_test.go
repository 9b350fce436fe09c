package appconfig_test

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/appconfig"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

func configOf(t *testing.T, text string) (config fly.Config) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &config); err != nil {
		t.Fatal(err)
	}
	return config
}

func TestFingerprintTellsOnlyRealDifferences(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		a, b string
		want fly.Field
	}{
		{`{}`, `{"init": {}, "dns": {}, "restart": {"policy": "on-failure", "max_retries": 10}, "guest": {"cpus": 1}, "env": {"FLY_STANDBY_FOR": "a"}}`, ""},
		{`{"services": [{"autostop": "stop"}]}`, `{"services": [{"autostop": true, "force_instance_key": null, "added_by_fly": 1}]}`, ""},
		{`{"services": [{"checks": [{"interval": "5m"}]}]}`, `{"services": [{"checks": [{"interval": "60s"}]}]}`, ""},
		{`{"checks": {"a": {"headers": [{"name": "A"}, {"name": "B"}]}}}`, `{"checks": {"a": {"headers": [{"name": "B"}, {"name": "A"}]}}}`, ""},
		{`{"mounts": [{"name": "data"}]}`, `{"mounts": [{"name": "data", "volume": "vol_1", "size_gb": 3}]}`, ""},
		{`{"image": "a:1", "containers": [{"name": "x", "image": "a:1"}, {"name": "y", "user": ""}]}`, `{"image": "a:2", "containers": [{"name": "y"}, {"name": "x", "image": "a:2"}]}`, ""},
		{`{"metadata": {"fly_release_id": "1", "terraform_create_id": "a"}}`, `{}`, ""},
		{`{"env": {"A": ""}}`, `{}`, "env"},
		{`{"services": [{"autostart": false}]}`, `{"services": [{}]}`, "services"},
		{`{"init": {"cmd": ["a", ""]}}`, `{"init": {"cmd": ["a"]}}`, "init.cmd"},
		{`{"checks": {"a": {"interval": "5m"}}}`, `{"checks": {"a": {"interval": "60s"}}}`, "checks"},
		{`{"metadata": {"team": "a"}}`, `{"metadata": {"team": "b"}}`, "metadata.team"},
	} {
		a, b := appconfig.FingerprintOf(configOf(t, c.a)), appconfig.FingerprintOf(configOf(t, c.b))
		got := slices.Compact(append(a.Differing(b), b.Differing(a)...))
		if c.want == "" && len(got) > 0 || c.want != "" && !slices.Equal(got, []fly.Field{c.want}) {
			t.Errorf("%s and %s differ in %q, want %q", c.a, c.b, got, c.want)
		}
	}
}

func TestStoredHashesStayTheSame(t *testing.T) {
	t.Parallel()
	var hashes []string
	for _, group := range mustLoad(t, source(appconfig.TOML, shop)).Groups {
		hashes = append(hashes, group.Fingerprint("shop:1").Hash())
	}
	wantJSON(t, hashes, `["b78cd16a87e2d127","5a441a78249bef3c"]`)
}
