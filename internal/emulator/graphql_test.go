package emulator_test

import (
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func TestGraphQLAnswersWhatWasSelected(t *testing.T) {
	t.Parallel()
	f := start(t, emulator.Options{})
	query := `query Both($slug: String, $more: Boolean!) {
		mine: personalOrganization { slug ...raw name @include(if: $more) }
		organization(slug: $slug) { __typename id ... on Organization { type } }
		nearestRegion(wireguardGateway: true) { code }
	} fragment raw on Organization { rawSlug }`
	sameJSON(t, f.post("/graphql", `{"query":`+quote(query)+`,"variables":{"slug":"acme","more":false}}`).is(200).body,
		`{"data":{"mine":{"slug":"personal","rawSlug":"`+emulator.PersonalRawSlug+`"},"nearestRegion":{"code":"iad"},
		"organization":{"__typename":"Organization","id":"`+emulator.OrganizationID("acme")+`","type":"SHARED"}}}`)
	equal(t, f.Requests()[0].Route, "Both")
	equal(t, f.Requests()[0].IsWrite(), false)
}

func TestGraphQLChecksTheSchema(t *testing.T) {
	t.Parallel()
	f := start(t, emulator.Options{})
	f.query(`{ personalOrganization { slugg } }`).is(200, "Cannot query field").lacks(`"data"`)
	f.query(`query($id: String!) { ipAddress(id: $id) { id } }`).is(200, "expecting type").lacks(`"data"`)
	f.query(`query($id: ID!) { ipAddress(id: $id) { id } }`).is(200, "must be defined").lacks(`"data"`)
	f.post("/graphql", `{`).is(400)
}

func TestGraphQLAppsAndAddresses(t *testing.T) {
	t.Parallel()
	f := start(t, emulator.Options{})
	must(f.SeedApp(emulator.App{Name: "old", Release: emulator.Release{ID: "r1", Version: 7}}))
	must(f.SeedIP("old", emulator.IP{ID: "ip_0123456789abcdef", Address: "192.0.2.1", Type: "v4"}))
	sameJSON(t, f.query(`{
		old: app(name: "old") { id network currentRelease { id version } }
		web: app(name: "web") { currentRelease { id } }
		gone: app(name: "gone") { id }
		ipAddress(id: "ip_0123456789abcdef") { address type region } }`).body, `{"data":{
		"old":{"id":"old","network":"","currentRelease":{"id":"r1","version":7}},"web":{"currentRelease":null},"gone":null,
		"ipAddress":{"address":"192.0.2.1","type":"v4","region":"global"}},
		"errors":[{"message":"Could not find App \"gone\"","path":["gone"],"extensions":{"code":"NOT_FOUND"}}]}`)
}

func TestGraphQLPages(t *testing.T) {
	t.Parallel()
	f := start(t, emulator.Options{Organizations: []string{"a", "b"}, Quirks: emulator.Quirks{SmallGraphQLPages: true}})
	const fields = `{ nodes { slug } pageInfo { hasNextPage endCursor } }`
	first := f.query(`{ organizations(first: 50) `+fields+` }`).is(200, `[{"slug":"personal"},{"slug":"a"}]`, `"hasNextPage":true`)
	cursor := first.at("data", "organizations", "pageInfo", "endCursor")
	f.query(`{ organizations(after: "`+cursor+`") `+fields+` }`).is(200, `[{"slug":"b"}]`, `"hasNextPage":false`)
}

func TestGraphQLTokens(t *testing.T) {
	t.Parallel()
	withAndWithoutQuirks(t, func(f fly, other bool) {
		f.AddToken("expired", emulator.Grant{Expired: true})
		f.AddToken("acme", emulator.Grant{Org: "acme"})
		f.as("expired").query(`{ nearestRegion { code } }`).is(pick(other, 200, 401), "You must be authenticated")
		f.as("acme").query(`{ organizations { nodes { slug } } }`).is(200, `[{"slug":"acme"}]`)
		f.as("acme").query(`{ app(name: "web") { id } }`).is(200, "Could not find App")
		f.as("acme").query(`{ personalOrganization { id } }`).
			is(200, `"data":null`, "Not authorized", pick(other, `"code":"UNAUTHORIZED"`, `["personalOrganization"]}`))
	})
}

func TestGraphQLDown(t *testing.T) {
	t.Parallel()
	f := start(t, emulator.Options{})
	f.SetGraphQLDown(true)
	f.query(`{ nearestRegion { code } }`).is(502)
	f.get(web).is(200)
	f.SetGraphQLDown(false)
	f.query(`{ nearestRegion { code } }`).is(200, "iad")
}
