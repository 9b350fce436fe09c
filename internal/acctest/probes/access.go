package probes

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
)

func policyProbes() []Probe {
	const rules = `"rules": [{"action": "allow", "direction": "egress", "ports": [{"protocol": "tcp", "port": 443}]}]`
	list := func(l *lab) []reply { return l.get(l.app() + "/network_policies").must().list("") }
	write := func(l *lab, fields string) reply {
		l.until("the app's policies", waitLimit, func() bool { return l.get(l.app() + "/network_policies").isOK() })
		return l.post(l.app()+"/network_policies", `{"selector": {"all": true}, `+fields+`}`)
	}
	first := func(l *lab) reply {
		l.until("a policy to be listed", waitLimit, func() bool { return len(list(l)) > 0 })
		return list(l)[0]
	}
	return []Probe{
		whether("PolicyWritesAnswerNothing", "Does the reply to the create of a network policy lack its ID?", func(l *lab) bool {
			return !write(l, `"name": "probe", `+rules).must().has("id")
		}),
		fact("Has a listed network policy an ID?", "yes", func(l *lab) string { return yesOrNo(first(l).has("id")) }),
		whether("PolicyListSaysSelector", "Is a listed policy's selector under the key selector?", func(l *lab) bool {
			return first(l).has("selector")
		}),
		fact("Does a write with a policy's ID change that policy?", "yes", func(l *lab) string {
			write(l, fmt.Sprintf(`"id": %q, "name": "probe", %s`, first(l).text("id"), strings.Replace(rules, "443", "80", 1))).must()
			return yesOrNo(len(list(l)) == 1 && first(l).text("rules.0.ports.0.port") == "80")
		}),
		ask("PolicyNameOverwrites", "How many policies has an app after a second create of one name?", "2", "1", func(l *lab) string {
			if second := write(l, `"name": "probe", `+rules); !second.isOK() {
				return "refused with " + second.status()
			}
			return fmt.Sprint(len(list(l)))
		}),
		whether("UnknownPolicyIDCreates", "Is a write with the ID of a deleted policy accepted?", func(l *lab) bool {
			id := first(l).text("id")
			l.remove(l.app() + "/network_policies/" + id).must()
			return write(l, fmt.Sprintf(`"id": %q, "name": "deleted", %s`, id, rules)).isOK()
		}),
		whether("EmptyPolicyListsRefused", "Is a rule without ports refused?", func(l *lab) bool {
			return !write(l, `"name": "empty", "rules": [{"action": "allow", "direction": "egress", "ports": []}]`).isOK()
		}),
	}
}

func tokenProbes() []Probe {
	const create = `mutation { createLimitedAccessToken(input: {organizationId: %q, name: "$APP (probe)", profile: "deploy",
profileParams: {app_id: "$APP"}, expiry: "10m0s"}) { limitedAccessToken { id tokenHeader } } }`
	mint := func(l *lab, header http.Header) reply {
		return l.graphQL(fmt.Sprintf(create, l.organization().ID), header)
	}
	// token returns the ID of the series' token, which ends with the lab's app or after ten minutes.
	token := func(l *lab) string {
		if !l.account.Token.HasUserToken() {
			skip("it needs a user's own token")
		}
		return l.keep("token", func() string {
			l.app()
			created := mint(l, nil).must()
			l.kept["secret"] = created.text("data.createLimitedAccessToken.limitedAccessToken.tokenHeader")
			return created.text("data.createLimitedAccessToken.limitedAccessToken.id")
		})
	}
	asToken := func(l *lab) http.Header {
		token(l)
		return http.Header{"Authorization": {l.kept["secret"]}}
	}
	listed := func(l *lab, header http.Header) reply {
		id := token(l)
		const query = `{ app(name: "$APP") { limitedAccessTokens(first: 100) { nodes { id name revokedAt } } } }`
		nodes := l.graphQL(query, header).list("data.app.limitedAccessTokens.nodes")
		if i := slices.IndexFunc(nodes, func(node reply) bool { return node.text("id") == id }); i >= 0 {
			return nodes[i]
		}
		return reply{}
	}
	return []Probe{
		fact("Is a new token listed on its app at once, under the name that was sent?", "yes", func(l *lab) string {
			return yesOrNo(listed(l, nil).text("name") == l.name+" (probe)")
		}),
		fact("Can an app's token make another?", "no", func(l *lab) string { return yesOrNo(mint(l, asToken(l)).isOK()) }),
		whether("ScopedTokenListsNoTokens", "Are an app's tokens hidden from one of them?", func(l *lab) bool {
			return !listed(l, asToken(l)).has("id")
		}),
		fact("Can a token be revoked twice, and is it then listed as revoked?", "yes", func(l *lab) string {
			revoke := fmt.Sprintf(`mutation { deleteLimitedAccessToken(input: {id: %q}) { clientMutationId } }`, token(l))
			l.graphQL(revoke, nil).must()
			return yesOrNo(l.graphQL(revoke, nil).isOK() && listed(l, nil).has("revokedAt"))
		}),
	}
}

func releaseProbes() []Probe {
	return []Probe{
		fact("Is the digest that GraphQL gives for a tag the one that a machine gets?", "yes", func(l *lab) string {
			ran := l.get(l.machine("")).must().text("image_ref.digest")
			resolved := l.graphQL(`{ app(name: "$APP") { image(ref: "nginx:1.27") { digest } } }`, nil).must()
			return yesOrNo(resolved.text("data.app.image.digest") == ran)
		}),
		fact("Does a release give back its definition, and an image with a tag and a digest?", "yes", func(l *lab) string {
			image := "nginx:1.27@" + l.get(l.machine("")).must().text("image_ref.digest")
			const create = `mutation { createRelease(input: {appId: "$APP", image: %q, platformVersion: "machines", strategy: ROLLING,
definition: {primary_region: "iad"}}) { release { id } } }`
			l.graphQL(fmt.Sprintf(create, image), nil).must()
			read := l.graphQL(`{ app(name: "$APP") { releasesUnprocessed(first: 1) { nodes { imageRef configDefinition } } } }`, nil).must()
			release := reply{value: read.at("data.app.releasesUnprocessed.nodes.0")}
			return yesOrNo(release.text("imageRef") == image && release.text("configDefinition.primary_region") == "iad")
		}),
	}
}
