package probes

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/live"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

const (
	interrupted = "the run was interrupted"
	poll        = 250 * time.Millisecond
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
	// isPolling is set while a wait runs, which asks again after a passing error.
	isPolling bool
	// toDelete describes each thing that was created, with the way to delete it.
	toDelete map[string]func(context.Context, *fly.Client) error
}

// noAnswer ends an experiment whose preparation has failed. The experiments read as plain steps because it is a panic, which attempt recovers.
type noAnswer struct {
	reason string
	isSkip bool
}

func giveUp(format string, args ...any) { panic(noAnswer{reason: fmt.Sprintf(format, args...)}) }

// skip ends an experiment that cannot be done in this run, which is no failure.
func skip(reason string) { panic(noAnswer{reason, true}) }

// attempt runs an experiment, and returns its answer or the reason that it has none.
func (l *lab) attempt(experiment func(*lab) string) (answer string, none noAnswer) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case noAnswer:
			none = cause
		default:
			panic(cause)
		}
	}()
	return experiment(l), none
}

// sendTo makes a request to any of the account's endpoints. In the address and the body, $APP stands for the lab's name, and $ORG for the organization.
func (l *lab) sendTo(method, address, body string, header http.Header) reply {
	expand := strings.NewReplacer("$APP", l.name, "$ORG", l.account.Org).Replace
	address, body = expand(address), expand(body)
	// A request that has begun is not cut off by Ctrl-C, so that whatever it creates is there for the sweep.
	if l.ctx.Err() != nil {
		skip(interrupted)
	}
	ctx := l.ctx
	if method != http.MethodGet {
		ctx = context.WithoutCancel(ctx)
	}
	answer, err := l.account.Send(ctx, method, address, body, header)
	if err != nil && ctx.Err() != nil {
		skip(interrupted)
	} else if err != nil {
		giveUp("%v", err)
	}
	l.exchanges = append(l.exchanges, exchange{time.Now(), method + " " + address, scrub([]byte(body)), answer.Status, scrub(answer.Body)})
	decoded := reply{Reply: answer, request: method + " " + address}
	_ = json.Unmarshal(answer.Body, &decoded.value) // Any other body has no values.
	if !l.isPolling && (answer.Status >= 500 || answer.Status == http.StatusRequestTimeout) {
		giveUp("%s gave %d, which is no answer; run the probes again", decoded.request, answer.Status)
	}
	return decoded
}

// send makes a request to the Machines API.
func (l *lab) send(method, path, body string) reply {
	return l.sendTo(method, l.account.Machines.String()+path, body, nil)
}

func (l *lab) get(path string) reply        { return l.send(http.MethodGet, path, "") }
func (l *lab) post(path, body string) reply { return l.send(http.MethodPost, path, body) }
func (l *lab) remove(path string) reply     { return l.send(http.MethodDelete, path, "") }

// web makes a request to the routes that flyctl uses under /api/v1, once the lab's app exists.
func (l *lab) web(method, path, body string, header http.Header) reply {
	l.app()
	return l.sendTo(method, l.account.GraphQL.Scheme+"://"+l.account.GraphQL.Host+"/api/v1"+path, body, header)
}

// deployToken makes a short-lived token for the lab's app.
func (l *lab) deployToken() string {
	minted := l.post(l.app()+"/deploy_token", `{"expiry": "300s"}`)
	if minted.Status == http.StatusForbidden {
		skip("it needs a token that may make deploy tokens")
	}
	return minted.must().text("token")
}

func (l *lab) graphQL(query string, header http.Header) reply {
	return l.sendTo(http.MethodPost, l.account.GraphQL.String(), fmt.Sprintf(`{"query": %q}`, query), header)
}

func (l *lab) sleep(d time.Duration) {
	if fly.Sleep(l.ctx, d) != nil {
		skip(interrupted)
	}
}

// until polls until done reports true, and gives up after a time.
func (l *lab) until(what string, limit time.Duration, done func() bool) {
	defer func(was bool) { l.isPolling = was }(l.isPolling)
	l.isPolling = true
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

func (l *lab) organization() fly.Organization {
	org, err := l.account.Organization(l.ctx)
	if l.ctx.Err() != nil {
		skip(interrupted)
	} else if err != nil {
		giveUp("%v", err)
	}
	return org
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
	if l.get(machine).must().text("state") != "stopped" {
		l.post(machine+"/stop", "{}").must()
	}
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
