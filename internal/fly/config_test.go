package fly

import (
	"encoding/json"
	"fmt"
	"testing"
)

func configOf(t *testing.T, text string) (config Config) {
	t.Helper()
	succeed(t, json.Unmarshal([]byte(text), &config))
	return config
}

func TestConfigReads(t *testing.T) {
	config := configOf(t, `{"image":"nginx","env":{"A":"a","N":1},"mounts":[1,{"volume":"v"}],"standbys":["m"],
		"checks":{"up":{}},"services":[{"checks":[{},{}]},{}],"big":9007199254740993}`)
	equal(t, "text", config.JSON().String("env", "A"), "a")
	equal(t, "through a string", config.JSON().Get("image", "deeper"), nil)
	equal(t, "number", config.JSON().Get("big"), any(json.Number("9007199254740993")))
	equal(t, "strings", fmt.Sprint(config.Env()), "map[A:a]")
	equal(t, "mount", config.Mount().Volume, "v")
	equal(t, "checks", config.CheckCount(), 3)
	equal(t, "standby", config.IsStandby(), true)
	var none Config
	equal(t, "nil is empty", !none.HasMount() && none.CheckCount() == 0 && !none.IsStandby() && none.Clone() != nil, true)
}

func TestConfigSet(t *testing.T) {
	for _, c := range []struct {
		value any
		path  []string
		want  string
	}{
		{"x", []string{"a", "b"}, `{"a":{"b":"x"}}`},
		{"x", []string{"a", "b", "c"}, `{"a":{"b":{"c":"x"}}}`},
		{false, []string{"c", "d"}, `{"a":{"b":1},"c":{"d":false}}`},
		{nil, []string{"a", "b"}, `{"a":{}}`},
		{nil, []string{"c", "d"}, `{"a":{"b":1}}`},
		{Object{"c": "x"}, []string{"a"}, `{"a":{"c":"x"}}`},
		{Object(nil), []string{"a"}, `{}`},
	} {
		config := configOf(t, `{"a":{"b":1}}`)
		config.JSON().Set(c.value, c.path...)
		if !config.Equal(configOf(t, c.want)) {
			t.Errorf("%#v at %s: got %#v, want %s", c.value, c.path, config, c.want)
		}
	}
}

func TestACloneSharesNothing(t *testing.T) {
	const text = `{"env":{"A":"a"},"mounts":[{"path":"/d"}]}`
	original := configOf(t, text)
	clone := original.Clone()
	clone.SetEnv("A", "b")
	clone.SetMountVolume("v")
	equal(t, "original kept", original.Equal(configOf(t, text)), true)
	equal(t, "clone changed", clone.Equal(configOf(t, `{"env":{"A":"b"},"mounts":[{"path":"/d","volume":"v"}]}`)), true)
	equal(t, "equal", clone.Equal(original), false)
}
