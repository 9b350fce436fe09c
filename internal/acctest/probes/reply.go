package probes

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/live"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// reply is an answer of Fly, with its body decoded if that is JSON.
type reply struct {
	live.Reply
	request string
	value   any
}

func (r reply) isOK() bool     { return r.Status/100 == 2 && !r.has("errors") }
func (r reply) status() string { return strconv.Itoa(r.Status) }

// must gives up unless the request has succeeded.
func (r reply) must() reply {
	if !r.isOK() {
		giveUp("%s gave %d %s", r.request, r.Status, fly.Printable(string(scrub(r.Body)), nil))
	}
	return r
}

// at returns the value at a path such as "events.0.type", or nil.
func (r reply) at(path string) any {
	value := r.value
	for step := range strings.FieldsFuncSeq(path, func(c rune) bool { return c == '.' }) {
		object, _ := value.(map[string]any)
		list, _ := value.([]any)
		if i, err := strconv.Atoi(step); err == nil && i < len(list) {
			value = list[i]
		} else {
			value = object[step]
		}
	}
	return value
}

func (r reply) has(path string) bool { return r.at(path) != nil }

func (r reply) text(path string) string {
	if !r.has(path) {
		return ""
	}
	return fmt.Sprint(r.at(path))
}

func (r reply) list(path string) (items []reply) {
	values, _ := r.at(path).([]any)
	for _, value := range values {
		items = append(items, reply{value: value})
	}
	return items
}
