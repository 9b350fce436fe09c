package token_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

const (
	address = "fly_token.t"
	forApp  = `app = "$APP"`
)

func config(arguments ...string) string {
	return fmt.Sprintf("resource \"fly_token\" \"t\" {\nname = \"ci\"\n%s\n}\n", strings.Join(arguments, "\n"))
}

func start(t *testing.T, options emulator.Options) (*acctest.Env, *acctest.InProcess) {
	env := acctest.Emulated(t, options)
	_, err := env.Fly.SeedApp(emulator.App{Name: env.App})
	env.Must(err)
	return env, env.InProcess()
}

func liveIDs(env *acctest.Env) (ids []string) {
	for _, token := range env.Fly.NamedTokens() {
		ids = append(ids, token.ID)
	}
	return ids
}

func useOrgToken(env *acctest.Env) {
	env.Fly.AddToken("fm2_org", emulator.Grant{Org: emulator.PersonalRawSlug})
	env.Variables["FLY_API_TOKEN"] = "FlyV1 fm2_org"
}

func TestARevokedOrExpiredTokenIsMadeAgain(t *testing.T) {
	acctest.BothAnswers(t, func(t *testing.T, options emulator.Options) {
		env, tf := start(t, options)
		tf.Must(config(forApp))
		env.Must(env.Fly.RevokeNamedToken(tf.Attr(address, "id")))
		tf.MustDo(config(forApp), acctest.Actions{address: driver.Create})
		acctest.WantEqual(t, "the token's app", acctest.Only(t, env.Fly.NamedTokens()).App, env.App)

		brief := config(forApp, `expiry = "1s"`)
		_, err := tf.Apply(t.Context(), env.Config(brief))
		env.Must(err)
		env.Await("the token to expire", func() bool { return len(liveIDs(env)) == 0 })
		tf.WantPlan(brief, acctest.Actions{address: driver.Create})
	})
}

func TestAnotherSpellingKeepsTheToken(t *testing.T) {
	env, tf := start(t, emulator.Options{})
	tf.Must(config(`org = "personal"`, `expiry = "1h"`))
	env.WantNoWrites(func() { tf.Must(config(fmt.Sprintf("org = %q", emulator.PersonalRawSlug), `expiry = "60m"`)) })
	tf.Must(config(forApp, `expiry = "60m"`))
	acctest.WantEqual(t, "the token's app", acctest.Only(t, env.Fly.NamedTokens()).App, env.App)
}

func TestALostReplyRevokesOnlyItsOwnToken(t *testing.T) {
	for _, tookEffect := range []bool{false, true} {
		env, tf := start(t, emulator.Options{})
		other := env.InProcess()
		other.Must(config(forApp))
		var meanwhile emulator.NamedToken
		var struck atomic.Bool
		env.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
			if request.Route != "CreateToken" || struck.Swap(true) {
				return nil
			}
			meanwhile = env.Fly.SeedNamedToken(emulator.NamedToken{Name: "ci", App: env.App})
			return &emulator.Fault{Kind: emulator.FaultCutOff, AfterEffect: tookEffect}
		})
		tf.Must(config(forApp))
		acctest.WantEqual(t, "live tokens", liveIDs(env), []string{other.Attr(address, "id"), meanwhile.ID, tf.Attr(address, "id")})
	}
}

func TestRepliesThatAreAllLostLeaveNoTokenAndShowNone(t *testing.T) {
	env, tf := start(t, emulator.Options{})
	env.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
		if request.Route != "CreateToken" {
			return nil
		}
		return &emulator.Fault{Kind: emulator.FaultCutOff, AfterEffect: true}
	})
	_, err := tf.Apply(t.Context(), env.Config(config(forApp)))
	acctest.WantText(t, fmt.Sprint(err), "run Terraform again")
	acctest.WantNoText(t, fmt.Sprint(err), "fm2_")
	acctest.WantEqual(t, "live tokens", len(liveIDs(env)), 0)
}

func TestTheErrorSaysWhichKindOfTokenCanMakeOne(t *testing.T) {
	acctest.BothAnswers(t, func(t *testing.T, options emulator.Options) {
		env, tf := start(t, options)
		useOrgToken(env)
		result, err := tf.Apply(t.Context(), env.Config(config(forApp)))
		acctest.WantText(t, strings.Join(result.PlanWarnings, " "), "Only a user's own token")
		acctest.WantText(t, fmt.Sprint(err), "Only a user's own token", "`fly auth token`")
		acctest.WantNoText(t, fmt.Sprint(err), "makes one that can")
	})
}

func TestATokenThatIsHiddenStaysInState(t *testing.T) {
	env, tf := start(t, emulator.Options{Quirks: emulator.Quirks{ScopedTokenListsNoTokens: true}})
	tf.Must(config(forApp))
	useOrgToken(env)
	acctest.WantText(t, strings.Join(tf.WantPlan(config(forApp), nil).Warnings, " "), "Cannot tell whether")
}

func TestATokenGoesWithItsApp(t *testing.T) {
	acctest.BothAnswers(t, func(t *testing.T, options emulator.Options) {
		env, tf := start(t, options)
		tf.Must(config(forApp))
		env.Change(http.MethodDelete, "/apps/$APP", "")
		tf.WantPlan(config(forApp), acctest.Actions{address: driver.Create})
	})
}

func TestBadArgumentsAreRefused(t *testing.T) {
	_, tf := start(t, emulator.Options{})
	tf.MustRefuse(config(), "app", "org")
	tf.MustRefuse(config(forApp, `org = "personal"`), "app", "org")
	tf.MustRefuse(config(forApp, `expiry = "30d"`), "Invalid duration")
}

func TestAccMainTheTokenIsInNoLog(t *testing.T) {
	env, cli := acctest.StartCLI(t)
	cli.Env = append(cli.Env, "TF_LOG=TRACE")
	output := cli.Configure(acctest.AppOnly + config("app = fly_app.a.name")).Apply()
	acctest.WantText(t, cli.Read("terraform.tfstate"), "FlyV1 fm2_")
	output += cli.Must("destroy", "-auto-approve")
	acctest.WantText(t, output, "Fly API call", "tf_resource_type=fly_token")
	acctest.WantNoText(t, output, "fm2_")
	env.WantNothingLeft()
}
