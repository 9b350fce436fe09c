package probes

import (
	"fmt"
	"net/http"
	"strings"
)

func appProbes() []Probe {
	return []Probe{
		whether("NoAffinityCookie", "Does the create of an app set no cookie?", func(l *lab) bool {
			l.app()
			return l.created.Header.Get("Set-Cookie") == ""
		}),
		whether("AppOmitsNetwork", "Does a read of an app leave out its network?", func(l *lab) bool { return l.get(l.app()).must().text("network") == "" }),
		whether("RealPersonalSlug", "Does an app of the personal organization show that one's real slug?", func(l *lab) bool {
			if !l.organization().Personal {
				skip("it needs FLY_ORG=personal")
			}
			return l.get(l.app()).must().text("organization.slug") != "personal"
		}),
		whether("AppDeleteNeedsForce", "Does the delete of an app with a started machine need force?", func(l *lab) bool {
			l.machine("")
			return !l.remove(l.app()).isOK() && l.remove(l.app()+"?force=true").must().isOK()
		}),
		ask("GoneAppRefusesChildren", "What does a list of a deleted app's machines give?", "404", "403", func(l *lab) string {
			l.remove(l.app() + "?force=true")
			l.until("the app to go", waitLimit, func() bool { return l.get(l.app()).Status/100 == 4 })
			return l.get(l.app() + "/machines").status()
		}),
	}
}

func secretProbes() []Probe {
	write := func(l *lab, value string) reply {
		return l.post(l.app()+"/secrets", fmt.Sprintf(`{"values": {"PROBE": %q}}`, value)).must()
	}
	return []Probe{
		ask("CreatesAnswer201", "What does a write of secrets give?", "200", "201", func(l *lab) string { return write(l, "first").status() }),
		whether("SlowSecrets", "Can a list just after a write show the former secrets?", func(l *lab) bool {
			l.post(l.app()+"/secrets", `{"values": {"SECOND": "second"}}`).must()
			return len(l.get(l.app()+"/secrets").must().list("secrets")) < 2
		}),
		whether("LongSecretDigests", "Does a secret's digest change when the same value is written again?", func(l *lab) bool {
			digest := func() string {
				return l.get(l.app() + "/secrets/PROBE?min_version=" + write(l, "first").text("version")).must().text("digest")
			}
			first := digest()
			return digest() != first
		}),
		whether("ShowSecrets", "Does show_secrets give a secret's value?", func(l *lab) bool {
			l.sleep(l.options.Settle / 3)
			return l.get(l.app()+"/secrets?show_secrets=true").text("secrets.0.value") != ""
		}),
		ask("FutureSecretsRefused", "What does a version of secrets that does not exist give?", "200", "412", func(l *lab) string {
			return l.get(l.app() + "/secrets?min_version=999999").status()
		}),
		whether("StartLoadsSecrets", "Does a stop and a start give a machine the new secrets?", func(l *lab) bool {
			// The machine ends at once if it has the new value. The emulator runs no command, and knows the value itself.
			machine := l.machine(`"restart": {"policy": "no"}, "init": {"exec": ["/bin/sh", "-c", "test $PROBE = first && sleep 3600"]},`)
			l.stop(machine)
			write(l, "emulator/crash")
			l.sleep(l.options.Settle / 3)
			start := l.post(machine+"/start", "")
			if !strings.Contains(start.text("error"), "exited abruptly") {
				start.must()
			}
			l.sleep(l.options.Settle)
			return describeExit(l.get(machine).must()) == "code 1"
		}),
	}
}

func volumeProbes() []Probe {
	create := func(l *lab, size int) reply {
		return l.post(l.app()+"/volumes", fmt.Sprintf(`{"name": "probe", "region": %q, "size_gb": %d}`, l.options.Region, size))
	}
	volume := func(l *lab) string {
		return l.keep("volume", func() string {
			path := l.app() + "/volumes/" + create(l, 1).must().text("id")
			l.until("the volume", waitLimit, func() bool { return l.get(path).text("state") == "created" })
			return path
		})
	}
	return []Probe{
		ask("VolumeSizeErrorsAre422", "What does a volume with a negative size give?", "400", "422", func(l *lab) string { return create(l, -1).status() }),
		whether("SameSizeExtendRefused", "Is an extend to a volume's present size refused?", func(l *lab) bool {
			return !l.send(http.MethodPut, volume(l)+"/extend", `{"size_gb": 1}`).isOK()
		}),
		ask("DeletedVolumeIs404", "What does a read of a deleted volume give?", "200", "404", func(l *lab) string {
			l.remove(volume(l)).must()
			l.sleep(l.options.Settle / 3)
			return l.get(volume(l)).status()
		}),
	}
}

func platformProbes() []Probe {
	createRelease := func(l *lab) reply {
		return l.web(http.MethodPost, "/releases", `{"app_name": "$APP", "image": "nginx:1.27", "strategy": "ROLLING", "definition": {}, "build_id": 0}`, nil)
	}
	return []Probe{
		whether("LowercaseRegionKeys", "Are the keys of the list of regions in lower case?", func(l *lab) bool { return l.get("/platform/regions").must().has("regions") }),
		ask("GraphQLBadTokenIs401", "What does GraphQL give for a request without a token?", "200", "401", func(l *lab) string {
			return l.graphQL(`{ personalOrganization { id } }`, http.Header{"Authorization": {""}}).status()
		}),
		whether("GraphQLErrorsLackCodes", "Does GraphQL's error for a missing app lack a code?", func(l *lab) bool {
			return !l.graphQL(`{ app(name: "$APP-missing") { id } }`, nil).has("errors.0.extensions.code")
		}),
		ask("RegistryWantsBearer", "With which scheme does the registry ask for a login?", "Basic", "Bearer", func(l *lab) string {
			challenge := l.sendTo(http.MethodGet, l.account.Registry.Scheme+"://"+l.account.Registry.Host+"/v2/", "", http.Header{"Authorization": {""}})
			scheme, _, _ := strings.Cut(challenge.Header.Get("WWW-Authenticate"), " ")
			return scheme
		}),
		whether("ReleasesNeedGraphQL", "Is a list of releases through REST refused?", func(l *lab) bool { return !l.web(http.MethodGet, "/apps/$APP/releases", "", nil).isOK() }),
		ask("ReleaseCreateAnswers201", "What does the create of a release through REST give?", "200", "201", func(l *lab) string {
			created := createRelease(l)
			if created.Status == http.StatusForbidden {
				skip("Fly refuses releases through REST")
			}
			return created.status()
		}),
		whether("FailedReleaseBecomesCurrent", "Is a release that has failed the app's current one?", func(l *lab) bool {
			l.app()
			const create = `mutation { createRelease(input: {appId: "$APP", image: "nginx:1.27", platformVersion: "machines", strategy: ROLLING, definition: {}}) { release { id } } }`
			id := l.graphQL(create, nil).must().text("data.createRelease.release.id")
			l.graphQL(fmt.Sprintf(`mutation { updateRelease(input: {releaseId: %q, status: "failed"}) { release { id } } }`, id), nil).must()
			return l.graphQL(`{ app(name: "$APP") { currentRelease { id } } }`, nil).must().text("data.app.currentRelease.id") == id
		}),
		whether("LogsRefuseDeployTokens", "Is an app's deploy token refused its logs?", func(l *lab) bool {
			return !l.web(http.MethodGet, "/apps/$APP/logs", "", http.Header{"Authorization": {l.deployToken()}}).isOK()
		}),
	}
}
