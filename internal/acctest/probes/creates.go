package probes

import (
	"fmt"
	"slices"
	"time"
)

// listLag is how long the provider looks for the result of a create without an answer, before it sends another.
const listLag = 9 * time.Second

// createProbes check the facts that keep a create without an answer from being done twice.
func createProbes() []Probe {
	createApp := func(l *lab, key string) reply {
		return l.post("/apps", fmt.Sprintf(`{"app_name": "$APP", "org_slug": "$ORG", "idempotency_key": %q}`, key))
	}
	inApp := func(l *lab, route, path string) func() []reply {
		return func() []reply { return l.get(l.app() + route).must().list(path) }
	}
	return []Probe{
		fact("Is a second create of an app accepted with the first one's key, and only with that?", "yes", func(l *lab) string {
			l.created = new(createApp(l, "$APP-first").must())
			l.app()
			return yesOrNo(createApp(l, "$APP-first").isOK() && !createApp(l, "$APP-second").isOK())
		}),
		fact("Is a new machine in its app's list at once?", "yes", func(l *lab) string {
			_, created := l.create(l.spec("", `"skip_launch": true,`))
			return yesOrNo(holds(inApp(l, "/machines", "")(), "id", created.text("id")))
		}),
		fact("Is a new volume in its app's list within 9 s?", "yes", func(l *lab) string {
			created := l.post(l.app()+"/volumes", fmt.Sprintf(`{"name": "probe", "region": %q, "size_gb": 1}`, l.options.Region)).must()
			return l.isSoonListed(created.text("id"), "id", inApp(l, "/volumes", ""))
		}),
		fact("Is a new address in its app's list within 9 s?", "yes", func(l *lab) string {
			created := l.post(l.app()+"/ip_assignments", `{"type": "v6"}`).must()
			return l.isSoonListed(created.text("ip"), "ip", inApp(l, "/ip_assignments", "ips"))
		}),
	}
}

func holds(items []reply, field, value string) bool {
	return slices.ContainsFunc(items, func(item reply) bool { return item.text(field) == value })
}

// isSoonListed answers whether a list has an item with a value in a field before listLag has passed.
func (l *lab) isSoonListed(value, field string, list func() []reply) string {
	for started := time.Now(); time.Since(started) < listLag; l.sleep(time.Second) {
		if holds(list(), field, value) {
			return yesOrNo(true)
		}
	}
	return yesOrNo(false)
}
