package probes

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/live"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

const (
	poll = 250 * time.Millisecond
	// waitLimit bounds each wait. A Postgres cluster takes the longest.
	waitLimit        = 3 * time.Minute
	clusterWaitLimit = 20 * time.Minute
)

// A lab is where the probes of one series run.
type lab struct {
	ctx     context.Context
	account *live.Account
	options Options
	// name is that of the app, and the start of the name of anything else that the series creates.
	name string
	// kept holds, by a word, what a probe has left for later ones.
	kept map[string]string
	// created is the reply to the create of the app.
	created   *reply
	exchanges []exchange
}

// noAnswer ends an experiment whose preparation has failed. The experiments read as plain steps because it is a panic, which attempt recovers.
type noAnswer struct{ reason string }

func giveUp(format string, args ...any) { panic(noAnswer{fmt.Sprintf(format, args...)}) }

// attempt runs an experiment, and returns its answer or the reason that it has none.
func (l *lab) attempt(probe Probe) (answer, failure string) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case noAnswer:
			failure = cause.reason
		default:
			panic(cause)
		}
	}()
	return probe.run(l), ""
}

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

// sendTo makes a request to any of the account's endpoints. In the address and the body, $APP stands for the lab's name, and $ORG for the organization.
func (l *lab) sendTo(method, address, body string, header http.Header) reply {
	expand := strings.NewReplacer("$APP", l.name, "$ORG", l.account.Org).Replace
	address, body = expand(address), expand(body)
	// A request that has begun is not cut off by Ctrl-C, so that whatever it creates is there for the sweep.
	if l.ctx.Err() != nil {
		giveUp("interrupted")
	}
	ctx := l.ctx
	if method != http.MethodGet {
		ctx = context.WithoutCancel(ctx)
	}
	answer, err := l.account.Send(ctx, method, address, body, header)
	if err != nil {
		giveUp("%v", err)
	}
	l.exchanges = append(l.exchanges, exchange{time.Now(), method + " " + address, scrub([]byte(body)), answer.Status, scrub(answer.Body)})
	decoded := reply{Reply: answer, request: method + " " + address}
	_ = json.Unmarshal(answer.Body, &decoded.value) // Any other body has no values.
	return decoded
}

// send makes a request to the Machines API.
func (l *lab) send(method, path, body string) reply {
	return l.sendTo(method, l.account.Machines.String()+path, body, nil)
}

func (l *lab) get(path string) reply        { return l.send(http.MethodGet, path, "") }
func (l *lab) post(path, body string) reply { return l.send(http.MethodPost, path, body) }
func (l *lab) remove(path string) reply     { return l.send(http.MethodDelete, path, "") }

func (l *lab) graphQL(query string, header http.Header) reply {
	return l.sendTo(http.MethodPost, l.account.GraphQL.String(), fmt.Sprintf(`{"query": %q}`, query), header)
}

func (l *lab) sleep(d time.Duration) {
	if fly.Sleep(l.ctx, d) != nil {
		giveUp("interrupted")
	}
}

// until polls until done reports true, and gives up after a time.
func (l *lab) until(what string, limit time.Duration, done func() bool) {
	for started := time.Now(); !done(); l.sleep(max(poll, time.Since(started)/20)) {
		if time.Since(started) > limit {
			giveUp("waited %s for %s", limit, what)
		}
	}
}

// keep returns what create has returned for a word, and calls it the first time.
func (l *lab) keep(word string, create func() string) string {
	if _, known := l.kept[word]; !known {
		l.kept[word] = create()
	}
	return l.kept[word]
}

// app returns the path of the lab's app, which it creates the first time.
func (l *lab) app() string {
	return l.keep("app", func() string {
		if l.created == nil {
			l.created = new(l.post("/apps", `{"app_name": "$APP", "org_slug": "$ORG"}`).must())
		}
		for _, route := range []string{"", "/machines", "/volumes", "/ip_assignments", "/secrets", "/certificates"} {
			l.until("the new app", waitLimit, func() bool { return l.get("/apps/$APP" + route).isOK() })
		}
		return "/apps/$APP"
	})
}

// smallest is the guest of every machine.
const smallest = `"guest": {"cpu_kind": "shared", "cpus": 1, "memory_mb": 256}`

// spec returns the body of a create or an update of a small web server. config and request are more fields, each ending in a comma.
func (l *lab) spec(config, request string) string {
	return fmt.Sprintf(`{%s "region": %q, "config": {%s "image": "nginx:1.27", %s}}`, request, l.options.Region, config, smallest)
}

// create creates a machine, and returns its path and Fly's reply.
func (l *lab) create(body string) (string, reply) {
	created := l.post(l.app()+"/machines", body).must()
	return l.app() + "/machines/" + created.text("id"), created
}

// await waits until a machine is in a state.
func (l *lab) await(machine, state string) (last reply) {
	l.until("a machine to be "+state, waitLimit, func() bool {
		last = l.get(machine)
		return last.text("state") == state
	})
	return last
}

// machine returns the path of the series' main machine, which it creates and starts the first time.
func (l *lab) machine(config string) string {
	return l.keep("machine", func() string {
		path, _ := l.create(l.spec(config, `"name": "main",`))
		l.await(path, "started")
		return path
	})
}

func (l *lab) stop(machine string) reply {
	l.post(machine+"/stop", "").must()
	return l.await(machine, "stopped")
}

// awaitVersion waits until an update has taken effect, and the machine is started or stopped.
func (l *lab) awaitVersion(machine string, update reply) (last reply) {
	l.until("an update", waitLimit, func() bool {
		last = l.get(machine)
		return last.text("instance_id") == update.text("instance_id") && (last.text("state") == "started" || last.text("state") == "stopped")
	})
	return last
}
