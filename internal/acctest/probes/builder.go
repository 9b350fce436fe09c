package probes

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// builderWaitLimit is how long flyctl waits for a builder.
const builderWaitLimit = 5 * time.Minute

// depotBuild is a build that a probe has begun. Depot's API also speaks JSON, so the probes need none of its code.
type depotBuild struct{ api, id, token string }

func (b depotBuild) call(l *lab, method, fields string) reply {
	return l.sendTo(http.MethodPost, b.api+method, b.body(fields), b.header())
}

func (b depotBuild) body(fields string) string {
	return fmt.Sprintf(`{"buildId": %q, %s}`, b.id, fields)
}

func (b depotBuild) header() http.Header { return http.Header{"Authorization": {"Bearer " + b.token}} }

// startBuild begins a build, which the lab's cleanup finishes. It reports whether Fly has allowed that.
func (l *lab) startBuild(header http.Header) (depotBuild, bool) {
	started := l.web(http.MethodPost, "/builds/depot_builder", `{"app_name": "$APP", "builder_scope": "organization", "region": ""}`, header)
	b := depotBuild{l.account.Depot.String() + "/depot.cli.v1.BuildService/", started.text("build_id"), started.text("build_token")}
	if b.id == "" || b.token == "" {
		return b, false
	}
	l.toDelete["the build "+b.id] = func(ctx context.Context, _ *fly.Client) error {
		finished, err := l.account.Send(ctx, http.MethodPost, b.api+"FinishBuild", b.body(`"canceled": {}`), b.header())
		if err == nil && finished.Status != http.StatusOK {
			return fmt.Errorf("FinishBuild gave %d", finished.Status)
		}
		return err
	}
	return b, true
}

func builderProbes() []Probe {
	const platform = `"platform": "BUILDER_PLATFORM_AMD64"`
	var build depotBuild
	var isStarted bool
	asDeployer := func(l *lab) string { return strings.TrimPrefix(l.keep("token", l.deployToken), "FlyV1 ") }
	return []Probe{
		fact("Does Fly begin a build at Depot, and give its ID and a token?", "yes", func(l *lab) string {
			build, isStarted = l.startBuild(nil)
			return yesOrNo(isStarted)
		}),
		fact("Does Depot give that build a TCP endpoint, with certificates for mutual TLS?", "yes", func(l *lab) string {
			if !isStarted {
				skip("there is no build")
			}
			var last reply
			l.until("a builder", builderWaitLimit, func() bool {
				build.call(l, "ReportBuildHealth", platform)
				last = build.call(l, "GetBuildKitConnection", platform)
				return last.has("active") || last.Status/100 == 4
			})
			hasCertificates := last.must().has("active.cert.cert") && last.has("active.cert.key") && last.has("active.caCert.cert")
			return yesOrNo(hasCertificates && strings.HasPrefix(last.text("active.endpoint"), "tcp://"))
		}),
		fact("May a build be finished twice, as after a lost reply?", "yes", func(l *lab) string {
			if !isStarted {
				skip("there is no build")
			}
			build.call(l, "FinishBuild", `"canceled": {}`).must()
			delete(l.toDelete, "the build "+build.id)
			return yesOrNo(build.call(l, "FinishBuild", `"canceled": {}`).isOK())
		}),
		fact("May an app's deploy token begin a build?", "yes", func(l *lab) string {
			_, isAllowed := l.startBuild(http.Header{"Authorization": {"Bearer " + asDeployer(l)}})
			return yesOrNo(isAllowed)
		}),
		fact("May an app's deploy token push its images?", "yes", func(l *lab) string {
			l.pushBrokenImage(asDeployer(l))
			return "yes"
		}),
	}
}
