package emulator_test

import (
	"net/http"
	"net/http/cookiejar"
	"strings"
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func TestAppLife(t *testing.T) {
	t.Parallel()
	withAndWithoutQuirks(t, func(f fly, other bool) {
		f.post("/v1/apps", `{"name":"only-name","org_slug":"acme"}`).is(pick(other, 201, 422))
		f.post("/v1/apps", `{"app_name":"api","org_slug":"personal","network":"back"}`).is(201, `"created_at"`)
		f.Settle()
		read := f.get("/v1/apps/api").is(200, `"status":"pending"`)
		equal(f.t, read.at("organization", "slug"), pick(other, "personal", emulator.PersonalRawSlug))
		equal(f.t, read.at("network"), pick(other, "back", ""))
		f.get("/v1/apps?org_slug="+emulator.PersonalRawSlug).is(200, `"total_apps":2`, `"network":"back"`, `"network":"default"`)

		f.launch(nginx)
		if other {
			f.delete(web).is(412)
		}
		f.delete(web + "?force=true").is(202)
		f.Settle()
		f.get(web).is(404, "app not found")
		f.get(machines).is(pick(other, 404, 403))
		f.get(web + "/volumes").is(pick(other, 404, 401))
		equal(f.t, strings.Contains(strings.Join(f.Leftovers(), " "), "web"), false)
	})
}

func TestNewAppIsHiddenAtFirst(t *testing.T) {
	t.Parallel()
	f := start(t, emulator.Options{BootTime: frozen})
	f.post("/v1/apps", `{"name":"api","org_slug":"personal"}`).is(201)
	seen := map[int]bool{}
	eventually(t, "the app shows", func() bool {
		status := f.get("/v1/apps/api").status
		seen[status] = true
		return status == http.StatusOK
	})
	equal(t, seen[404] || seen[401], true)
}

var appRoutes = []string{"machines", "volumes", "ip_assignments", "secrets", "certificates"}

func TestNewAppReachesEachRouteAtItsOwnTime(t *testing.T) {
	t.Parallel()
	for _, bootTime := range []time.Duration{emulator.DefaultBootTime, time.Second, frozen} {
		simulate(t, emulator.Options{BootTime: bootTime}, func(f fly) {
			f.post("/v1/apps?wait=true", `{"name":"api","org_slug":"personal"}`).is(201)
			created := time.Now()
			for _, route := range appRoutes {
				f.get("/v1/apps/api/"+route).is(404, "app not found")
				for f.get("/v1/apps/api/"+route).status == http.StatusNotFound {
					time.Sleep(5 * time.Millisecond)
				}
				f.get("/v1/apps/api/" + route).is(200)
			}
			equal(f.t, time.Since(created) < min(2*time.Second, 5*bootTime), true)
		})
	}
}

func TestAffinityCookie(t *testing.T) {
	t.Parallel()
	for _, off := range []bool{false, true} {
		simulate(t, emulator.Options{Quirks: emulator.Quirks{NoAffinityCookie: off}}, func(f fly) {
			f.client.Jar = must(cookiejar.New(nil))
			cookie := f.post("/v1/apps", `{"name":"api","org_slug":"personal"}`).is(201).header.Get("Set-Cookie")
			equal(f.t, strings.HasSuffix(cookie, "; Path=/v1/apps/api"), !off)
			for _, route := range appRoutes {
				f.get("/v1/apps/api/" + route).is(pick(off, 200, 404))
			}
			f.client.Jar = nil
			f.with("Cookie", "fly_flaps_affinity=other").get("/v1/apps/api/machines").is(404)
		})
	}
}

func TestRefusedApps(t *testing.T) {
	t.Parallel()
	f := start(t, emulator.Options{RestrictOrganizations: true, Organizations: []string{"acme"}})
	f.post("/v1/apps", `{"name":"web","org_slug":"acme"}`).is(422, `"status":"name_taken"`)
	f.post("/v1/apps", `{"name":"Web_1","org_slug":"acme"}`).is(422, "Name under 63 chars").lacks("name_taken")
	f.post("/v1/apps", `{"name":"api","org_slug":"acme","network":"1st"}`).is(422, "Network")
	f.post("/v1/apps", `{"name":"api"}`).is(400, "org_slug")
	f.post("/v1/apps", `{"name":"api","org_slug":"later"}`).is(404, "organization not found")
	f.query(`{ organization(slug: "later") { id } }`).is(200, "Could not find Organization")
	f.AddOrganization("later")
	f.post("/v1/apps", `{"name":"api","org_slug":"later"}`).is(201)
}

func TestTokens(t *testing.T) {
	t.Parallel()
	f := start(t, emulator.Options{})
	must(f.SeedApp(emulator.App{Name: "api"}))
	f.AddToken("FlyV1 fm2_old,fm2_discharge", emulator.Grant{Expired: true})
	f.AddToken("reader", emulator.Grant{Org: "personal", ReadOnly: true})
	f.AddToken("acme", emulator.Grant{Org: "acme"})

	f.as("").get(web).is(401)
	f.as("FlyV1 fm2_old,fm2_discharge").get(web).is(401)
	f.as("reader").get(web).is(200)
	f.as("reader").delete(web).is(403, "unauthorized")
	f.as("acme").get(web).is(403)
	f.as("acme").get("/v1/apps/free").is(404)
	f.as("acme").get("/v1/apps?org_slug=personal").is(403)
	f.as("acme").get("/v1/tokens/current").is(200, `"org_slug":"acme"`).lacks("personal")

	deploy := f.with("Authorization", f.post(web+"/deploy_token", `{"expiry":"1h"}`).is(200).at("token"))
	deploy.post(machines, `{"config":`+nginx+`}`).is(200)
	deploy.get("/v1/apps/api").is(403)
	deploy.get("/v1/apps?org_slug=personal").is(403)
	deploy.post("/v1/apps", `{"name":"new","org_slug":"personal"}`).is(403)
	deploy.post(web+"/deploy_token", "").is(403)
	f.as(f.post(web+"/deploy_token", `{"expiry":"1ns"}`).at("token")).get(web).is(401)
}

func TestIPs(t *testing.T) {
	t.Parallel()
	withAndWithoutQuirks(t, func(f fly, other bool) {
		const ips = web + "/ip_assignments"
		created := pick(other, 200, 201)
		v6 := f.post(ips, `{"type":"v6"}`).is(created, `"region":"global"`).lacks(`"type"`).at("ip")
		equal(f.t, f.post(ips, `{"type":"v6"}`).at("ip") == v6, other)
		f.post(ips, `{"type":"v4","region":"ams"}`).is(created, `"region":"ams"`, `"shared":false`)
		shared := f.post(ips, `{"type":"shared_v4"}`).is(created, `"shared":true`).at("ip")
		f.post(ips, `{"type":"shared_v4"}`).is(pick(other, 200, 409), pick(other, shared, "already"))
		flycast := f.post(ips, `{"type":"private_v6","network":"back"}`).is(created, `"ip":"fdaa:`)
		equal(f.t, strings.Contains(flycast.body, `"name":"back"`), !other)
		all := f.IPs("web")
		equal(f.t, all[len(all)-1].Network, "back")

		f.post(ips, `{"type":"egress_pair","region":"ams"}`).is(pick(other, 200, 201), `"ip":null,"ip_pair"`)
		f.post(ips, `{"type":"v5"}`).is(400, "invalid ip address type")
		f.post(ips, `{"type":"shared_v4","region":"global"}`).is(400, "region")

		f.delete(ips + "/" + v6).is(204)
		f.delete(ips + "/" + v6).is(404)
		f.get(ips).is(200, shared).lacks(quote(v6))
	})
}

func TestRegionList(t *testing.T) {
	t.Parallel()
	withAndWithoutQuirks(t, func(f fly, other bool) {
		list := f.get("/v1/platform/regions").is(200, `"code":"ams"`, `"deprecated":true`)
		equal(f.t, list.at(pick(other, "Nearest", "nearest")), "iad")
	})
}
