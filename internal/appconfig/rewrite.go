package appconfig

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// rewrite turns the old and loose spellings that flyctl accepts into today's. Like flyctl, it sees only
// keys in lower case. It leaves a value of any other shape as it is, for decode to refuse.
func (l *loader) rewrite(tree table) {
	rewriteExperimental(tree)
	l.rewriteDuration(tree, "", "kill_timeout", time.Second)
	l.rewriteEnv(tree)
	l.rewriteProcesses(tree)
	l.rewriteChecks(tree)
	l.rewriteServices(tree)
	for _, vm := range joinLists(tree, "compute", "computes", "vm") {
		numberToText(vm, "memory")
	}
	for _, mount := range joinLists(tree, "mount", "mounts") {
		numberToText(mount, "initial_size")
	}
	joinLists(tree, "metric", "metrics")
	if build, ok := tree["build"].(table); ok {
		move(build, "build_target", build, "build-target")
	}
}

func move(from table, key string, to table, newKey string) {
	if value, ok := from[key]; ok {
		to[newKey] = value
		delete(from, key)
	}
}

// joinLists puts the items under all the keys into one list, under the last key. A key may have
// one table in place of a list. It returns the items that are tables.
func joinLists(parent table, keys ...string) (tables []table) {
	var items []any
	for _, key := range keys {
		if list, isList := parent[key].([]any); isList {
			items = append(items, list...)
		} else if parent[key] != nil {
			items = append(items, parent[key])
		}
		delete(parent, key)
	}
	if len(items) > 0 {
		parent[keys[len(keys)-1]] = items
	}
	for _, item := range items {
		if item, ok := item.(table); ok {
			tables = append(tables, item)
		}
	}
	return tables
}

func numberToText(parent table, key string) {
	switch value := asFlyctlReads(parent[key]).(type) {
	case int, int64, float64:
		parent[key] = fmt.Sprint(value)
	}
}

func toWholeNumber(parent table, key string) {
	switch value := asFlyctlReads(parent[key]).(type) {
	case float64:
		parent[key] = int64(value)
	case string:
		if number, err := strconv.ParseInt(value, 10, 64); err == nil {
			parent[key] = number
		}
	}
}

func valuesToText(values table) {
	for key, value := range values {
		values[key] = fmt.Sprint(value)
	}
}

// rewriteDuration gives a bare number its unit. prefix is the path of the parent, for a warning.
func (l *loader) rewriteDuration(parent table, prefix, key string, unit time.Duration) {
	switch value := asFlyctlReads(parent[key]).(type) {
	case int64:
		parent[key] = (time.Duration(value) * unit).String()
	case float64:
		parent[key] = (time.Duration(value) * unit).String()
	case int: // Only YAML gives this type.
		l.warn(prefix+key, "flyctl ignores %s%s, because it is a YAML number with no unit. Write %q.", prefix, key, (time.Duration(value) * unit).String())
		delete(parent, key)
	case string:
		if value == "" {
			delete(parent, key)
		}
	}
}

func rewriteExperimental(tree table) {
	experimental, _ := tree["experimental"].(table)
	for _, key := range []string{"cmd", "entrypoint", "exec"} {
		if word, ok := experimental[key].(string); ok {
			experimental[key] = []any{word}
		}
	}
	if tree["kill_timeout"] == nil {
		move(experimental, "kill_timeout", tree, "kill_timeout")
	}
	if metrics := (table{}); tree["metrics"] == nil {
		move(experimental, "metrics_port", metrics, "port")
		if move(experimental, "metrics_path", metrics, "path"); len(metrics) > 0 {
			tree["metrics"] = metrics
		}
	}
}

func (l *loader) rewriteEnv(tree table) {
	if list, isList := tree["env"].([]any); isList && !slices.ContainsFunc(list, isNoTable) {
		merged := table{}
		for _, item := range joinLists(tree, "env") {
			maps.Copy(merged, item)
		}
		tree["env"] = merged
	}
	env, _ := tree["env"].(table)
	for _, name := range sortedKeys(env) {
		if env[name] == nil {
			l.warn("env."+name, `env.%s has no value, so flyctl and the provider set it to the text "<nil>". Write "" for an empty value.`, name)
		}
		if getsExponent(env[name]) {
			l.warn("env."+name, "env.%s is a number that flyctl and the provider write with an exponent, as in 1e+06. "+
				"Put it in quotes to keep its digits.", name)
		}
	}
	valuesToText(env)
}

func getsExponent(value any) bool {
	switch value.(type) {
	case float64, decimal:
		return strings.Contains(fmt.Sprint(value), "e")
	}
	return false
}

func isNoTable(value any) bool {
	_, isTable := value.(table)
	return !isTable
}

func (l *loader) rewriteProcesses(tree table) {
	if _, isList := tree["processes"].([]any); !isList {
		return
	}
	commands := table{}
	for _, item := range joinLists(tree, "processes") {
		if name, ok := item["name"].(string); ok && l.allowsAsKey("processes", name) {
			if commands[name] = item["command"]; commands[name] == nil {
				commands[name] = ""
			}
		}
	}
	tree["processes"] = commands
}

// allowsAsKey refuses the name of a list's entry if it is too long for the key that it becomes.
func (l *loader) allowsAsKey(list, name string) bool {
	if len(name) > maxKeyBytes {
		l.refuse("a name in %s has more than %d bytes, which is the provider's limit", list, maxKeyBytes)
	}
	return len(name) <= maxKeyBytes
}

func (l *loader) rewriteChecks(tree table) {
	if _, isList := tree["checks"].([]any); isList {
		byName := table{}
		for _, check := range joinLists(tree, "checks") {
			name, _ := check["name"].(string)
			if name == "" {
				l.refuse("each entry of the list checks needs a name; in TOML, write [checks.NAME]")
			}
			delete(check, "name")
			if l.allowsAsKey("checks", name) {
				byName[name] = check
			}
		}
		tree["checks"] = byName
	}
	checks, _ := tree["checks"].(table)
	for _, name := range sortedKeys(checks) {
		if check, ok := checks[name].(table); ok {
			l.rewriteCheck(check, "checks."+name+".")
		}
	}
}

func (l *loader) rewriteCheck(check table, prefix string) {
	for _, key := range []string{"interval", "timeout", "grace_period"} {
		l.rewriteDuration(check, prefix, key, time.Millisecond)
	}
	if _, isList := check["headers"].([]any); isList {
		byName := table{}
		for _, header := range joinLists(check, "headers") {
			byName[fmt.Sprint(header["name"])] = header["value"]
		}
		check["headers"] = byName
	}
	headers, _ := check["headers"].(table)
	valuesToText(headers)
}

func (l *loader) rewriteServices(tree table) {
	services := joinLists(tree, "services")
	if list, ok := tree["services"].([]any); ok {
		tree["services"] = slices.DeleteFunc(list, func(item any) bool {
			service, isTable := item.(table)
			return isTable && len(service) == 0
		})
	}
	for _, service := range services {
		toWholeNumber(service, "internal_port")
		for _, port := range joinLists(service, "ports") {
			toWholeNumber(port, "port")
		}
		for _, key := range []string{"tcp_checks", "http_checks"} {
			for _, check := range joinLists(service, key) {
				l.rewriteCheck(check, "services."+key+".")
			}
		}
		if text, ok := service["concurrency"].(string); ok {
			soft, hard, _ := strings.Cut(text, ",")
			limits := table{"type": "requests", "soft_limit": soft, "hard_limit": hard}
			toWholeNumber(limits, "soft_limit")
			toWholeNumber(limits, "hard_limit")
			service["concurrency"] = limits
		}
	}
}
