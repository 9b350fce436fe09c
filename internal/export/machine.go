package export

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/zclconf/go-cty/cty"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/machineconfig"
)

var machineAttributes = sync.OnceValue(machineconfig.ForMachine)

// addMachines adds the machines that stand alone, and names those of other owners.
func (w appWriter) addMachines() {
	var lone []fly.Machine
	groups := map[string]int{}
	for _, live := range slices.SortedFunc(slices.Values(w.machines), func(a, b fly.Machine) int { return cmp.Compare(a.Name, b.Name) }) {
		what := fmt.Sprintf("The machine %s (%s) of the app %s", live.Name, live.ID, w.Name)
		switch owner := machine.OwnerOf(live); {
		case owner == machine.Deployment:
		case owner == machine.Group:
			groups[live.Metadata(machine.GroupKey)]++
		case owner == machine.Task:
			w.leaveOut("%s belongs to a task, which another configuration runs.", what)
		case !machine.StandsAlone(live):
			w.leaveOut("%s is one that flyctl runs for a console or a single command.", what)
		case !live.IsReachable():
			w.fail(what, fly.ErrHostUnreachable)
		case live.Config.AutoDestroy():
			w.leaveOut("%s destroys itself when its process ends.", what)
		default:
			lone = append(lone, live)
			w.byID[live.ID] = w.newAddress("fly_machine", w.Name, live.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		w.leaveOut("The fly_machine_group %s of the app %s, with %s, which another configuration manages.",
			name, w.Name, fly.Count(groups[name], "machine"))
	}
	for _, live := range lone {
		w.addMachine(live)
	}
}

func (w appWriter) addMachine(live fly.Machine) {
	r := w.addInApp(w.byID[live.ID], live.ID)
	r.set("name", text(live.Name))
	r.set("region", text(live.Region))
	r.set(machineconfig.ImageAttribute, text(live.Config.Image()))
	writer := machineWriter{appWriter: w, machine: live}
	values := machineAttributes().WithoutDefaults(live.Config)
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if values[name].IsNull() {
			continue
		}
		value, err := values[name].ToTerraformValue(context.Background())
		raw, rawErr := rawOf(value)
		if err = errors.Join(err, rawErr); err != nil {
			w.fail(fmt.Sprintf("%s of %s", name, r.address), err)
			continue
		}
		r.set(name, writer.argument(name, raw))
	}
}

// rawOf returns a value as raw JSON, without the attributes that are null.
func rawOf(value tftypes.Value) (any, error) {
	var (
		word     string
		flag     bool
		amount   big.Float
		items    []tftypes.Value
		children map[string]tftypes.Value
		failure  error
	)
	convert := func(child tftypes.Value) any {
		raw, err := rawOf(child)
		failure = errors.Join(failure, err)
		return raw
	}
	switch {
	case value.IsNull():
		return nil, nil
	case value.As(&word) == nil:
		return word, nil
	case value.As(&flag) == nil:
		return flag, nil
	case value.As(&amount) == nil:
		return json.Number(amount.Text('f', -1)), nil
	case value.As(&items) == nil:
		list := make([]any, len(items))
		for i, item := range items {
			list[i] = convert(item)
		}
		return list, failure
	case value.As(&children) == nil:
		attributes := map[string]any{}
		for name, child := range children {
			if !child.IsNull() {
				attributes[name] = convert(child)
			}
		}
		return attributes, failure
	}
	return nil, fmt.Errorf("a value of the type %s cannot be written", value.Type())
}

// machineWriter writes a machine's config, with references in place of IDs, and paths in place of the contents of files.
type machineWriter struct {
	appWriter
	machine fly.Machine
}

func (w machineWriter) argument(name string, raw any) expression {
	var extra fly.Object
	if encoded, _ := raw.(string); name == "extra_config" && json.Unmarshal([]byte(encoded), &extra) == nil {
		return hclwrite.TokensForFunctionCall("jsonencode", w.expressionOf("", map[string]any(extra)))
	}
	return w.expressionOf(name, raw)
}

// expressionOf converts raw JSON. place is the path of its keys, with dots.
func (w machineWriter) expressionOf(place string, raw any) expression {
	switch raw := raw.(type) {
	case string:
		if target, isExported := w.byID[raw]; isExported && (place == "mounts.volume" || place == "standbys") {
			return target.attribute("id")
		}
		return text(raw)
	case bool:
		return boolean(raw)
	case json.Number:
		return hclwrite.TokensForValue(cty.MustParseNumberVal(raw.String()))
	case []any:
		items := make([]expression, len(raw))
		for i, item := range raw {
			items[i] = w.expressionOf(place, item)
		}
		return hclwrite.TokensForTuple(items)
	case map[string]any:
		attributes := map[string]expression{}
		for _, key := range slices.Sorted(maps.Keys(raw)) {
			attributes[key] = w.expressionOf(place+"."+key, raw[key])
		}
		if place == "files" || strings.HasSuffix(place, ".files") {
			w.moveContent(raw, attributes)
		}
		return object(attributes)
	}
	return reference("null")
}

// moveContent puts the content of an entry of files into a file of its own.
func (w machineWriter) moveContent(entry fly.Object, attributes map[string]expression) {
	for _, key := range []string{"content", "content_base64", "raw_value"} {
		if entry.String(key) == "" {
			continue
		}
		function, content := "file", []byte(entry.String(key))
		if key != "content" {
			function = "filebase64"
			content, _ = base64.StdEncoding.DecodeString(entry.String(key)) // One that Fly has taken is valid.
		}
		name := w.uniqueName(w.filesFolder(), "machine "+w.machine.Name+" "+path.Base(entry.String("guest_path")), "-")
		local := path.Join(w.filesFolder(), name)
		w.addPrivateFile(local, content)
		attributes[key] = hclwrite.TokensForFunctionCall("sensitive", readFile(function, local))
	}
}
