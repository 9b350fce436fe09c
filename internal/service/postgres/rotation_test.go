package postgres_test

import (
	"cmp"
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/sample"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

const writeRoute = "POST /v1/apps/{app}/secrets"

func deployment(lines ...string) string {
	file := `config = "primary_region = 'ams'\n[http_service]\ninternal_port = 80"`
	return block("fly_deployment", "d", append(lines, "app = fly_app.a.name", `image = "nginx"`, file)...)
}

// wiring is how a configuration passes a new password on.
type wiring struct{ attachment, deployment string }

var (
	wired   = wiring{"password_version = fly_postgres_user.u.password_version", "min_secrets_version = fly_postgres_attachment.a.secrets_version"}
	unwired = wiring{"", "depends_on = [fly_postgres_attachment.a]"}
)

func (w wiring) config(version string) string {
	return acctest.AppOnly + cluster() + user("password_version = "+version) + attachment("user = fly_postgres_user.u.name", w.attachment) + deployment(w.deployment)
}

func eachWiring(t *testing.T, test func(t *testing.T, w wiring)) {
	t.Helper()
	wirings := map[string]wiring{"wired": wired, "unwired": unwired}
	for _, name := range sample.Of(t, []string{"wired", "unwired"}) {
		t.Run(name, func(t *testing.T) { test(t, wirings[name]) })
	}
}

// mustApply is for an apply after which the plan need not be empty.
func mustApply(t *testing.T, env *acctest.Env, tf *acctest.InProcess, config string) {
	t.Helper()
	_, err := tf.Apply(t.Context(), env.Config(config))
	env.Must(err)
}

// wantWorkingPassword checks what each machine has. It ignores the number of boots if that is 0.
func wantWorkingPassword(t *testing.T, env *acctest.Env, boots int) {
	t.Helper()
	url := urlOf(onlyCluster(t, env), "pgbouncer", "web", "fly-db")
	acctest.WantEqual(t, "the app's secrets", env.Fly.Secrets(env.App), map[string]string{"DATABASE_URL": url})
	acctest.WantEqual(t, "the app serves", env.Fly.CanServe(env.App, ""), true)
	for _, machine := range env.Fly.Machines(env.App) {
		acctest.WantEqual(t, "the URL of "+machine.Name, machine.Secrets["DATABASE_URL"], url)
		if boots > 0 {
			acctest.WantEqual(t, "the boots of "+machine.Name, machine.Boots, boots)
		}
	}
}

func TestARotationRestartsEachMachineOnceWithinTheBudget(t *testing.T) {
	eachWiring(t, func(t *testing.T, w wiring) {
		acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, tf *acctest.InProcess) {
			tf.Must(w.config("1"))
			tf.WantWarning(w.config("2"), "machines will restart")
			fewest := env.FewestAbleToServe("app", func() { tf.Must(w.config("2")) })
			acctest.WantEqual(t, "the fewest machines that served", fewest, 1)
			wantWorkingPassword(t, env, 2)
		})
	})
}

func TestARotationReachesTheMachinesWhenTheDeployFails(t *testing.T) {
	env, tf := acctest.StartInProcess(t)
	tf.Must(wired.config("1"))
	tf.MustFail(strings.Replace(wired.config("2"), "nginx", "emulator/crash", 1), "rolled back")
	wantWorkingPassword(t, env, 0)
}

func TestARotationReachesASleeperAndAMachineOfFlyctl(t *testing.T) {
	env, tf := acctest.StartInProcess(t)
	config := func(version string) string {
		return acctest.AppOnly + cluster() + user("password_version = "+version) + attachment("user = fly_postgres_user.u.name")
	}
	tf.Must(config("1"))
	env.Change(http.MethodPost, "/apps/$APP/machines", `{"name": "runs", "config": {"image": "nginx"}}`)
	env.Change(http.MethodPost, "/apps/$APP/machines", `{"name": "sleeps", "skip_launch": true, "config": {"image": "nginx"}}`)
	env.Fly.Settle()
	tf.Must(config("2"))
	for _, machine := range env.Fly.Machines(env.App) {
		acctest.WantEqual(t, machine.Name+" is started", machine.State == "started", machine.Name == "runs")
		acctest.WantEqual(t, "its URL", machine.SecretsOnWake["DATABASE_URL"], urlOf(onlyCluster(t, env), "pgbouncer", "web", "fly-db"))
	}
}

func TestAccReplacingTheUserRewritesTheURL(t *testing.T) {
	env, cli := acctest.StartCLI(t)
	cli.Configure(unwired.config("1")).Apply()
	cli.Apply("-replace=fly_postgres_user.u")
	wantWorkingPassword(t, env, 2)
	cli.WantEmptyPlan()

	cli.Configure(wired.config("2")).Apply("-replace=" + attachmentAddress)
	wantWorkingPassword(t, env, 3)
	cli.WantEmptyPlan()
}

func TestTheNextApplyFinishesARotationThatWasKilled(t *testing.T) {
	eachWiring(t, func(t *testing.T, w wiring) {
		for _, after := range []string{"rotate_password", writeRoute, "POST /v1/apps/{app}/machines/{id}"} {
			t.Run(after, func(t *testing.T) {
				acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, tf *acctest.InProcess) {
					tf.Must(w.config("1"))
					isPast := false
					wasKilled := tf.ApplyUntil(w.config("2"), acctest.Interruption{Killed: true, At: func(request emulator.Request) bool {
						wasPast := isPast
						isPast = isPast || strings.HasSuffix(request.Route, after)
						return wasPast
					}})
					acctest.WantEqual(t, "killed", wasKilled, true)
					env.ExpireLeases()
					tf.Must(w.config("2"))
					wantWorkingPassword(t, env, 0)
				})
			})
		}
	})
}

func TestARotationWhoseStateWasLostIsFinishedWhicheverMachineIsGone(t *testing.T) {
	for gone, name := range []string{"the first", "the second"} {
		t.Run(name, func(t *testing.T) {
			env, tf := acctest.StartInProcess(t)
			tf.Must(wired.config("1"))
			saved := maps.Clone(tf.State)
			tf.Must(wired.config("2"))
			tf.State = saved
			env.Change(http.MethodDelete, "/apps/$APP/machines/"+env.Fly.Machines(env.App)[gone].ID+"?force=true", "")
			env.Fly.Settle()
			tf.Must(wired.config("2"))
			wantWorkingPassword(t, env, 0)
		})
	}
}

func TestTheNextApplyFinishesAWriteWhoseRepliesWereLost(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, tf *acctest.InProcess) {
		tf.Must(unwired.config("1"))
		env.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
			if request.Route != writeRoute {
				return nil
			}
			return &emulator.Fault{Kind: emulator.FaultDrop, AfterEffect: true}
		})
		tf.MustFail(unwired.config("2"), "may have been written")
		env.Fly.SetFaults(nil)
		tf.Must(unwired.config("2"))
		wantWorkingPassword(t, env, 2)
	})
}

func TestACreateThatWasKilledFindsItsOwnSecret(t *testing.T) {
	env, tf := acctest.StartInProcess(t)
	tf.Must(unwired.config("1"))
	delete(tf.State, attachmentAddress)
	tf.Must(unwired.config("1"))
	wantWorkingPassword(t, env, 1)
}

func TestARotationIsRefusedBeforeItEndsThePassword(t *testing.T) {
	eachWiring(t, func(t *testing.T, w wiring) {
		env, tf := acctest.StartInProcess(t)
		tf.Must(w.config("1"))
		env.Change(http.MethodPost, "/apps/$APP/secrets/DATABASE_URL", `{"value": "theirs"}`)
		env.WantNoWrites(func() { tf.MustFail(w.config("2"), "would end a password", "never overwritten") })
	})
}

func TestASecretThatWasRotatedByHandIsLeftAlone(t *testing.T) {
	env, tf := acctest.StartInProcess(t)
	config := acctest.AppOnly + cluster() + attachment()
	tf.Must(config)
	env.Change(http.MethodPost, "/postgres/"+onlyCluster(t, env).ID+"/users/fly-user/rotate_password", "")
	env.Change(http.MethodPost, "/apps/$APP/secrets/DATABASE_URL", `{"value": "theirs"}`)
	tf.Must(config)
	acctest.WantEqual(t, "secrets", env.Fly.Secrets(env.App), map[string]string{"DATABASE_URL": "theirs"})
}

func TestARotationIsRefusedForWhatWouldStopItsWrite(t *testing.T) {
	for name, spoil := range map[string]func(*acctest.Env, *acctest.InProcess) string{
		"a database that does not exist": func(*acctest.Env, *acctest.InProcess) string {
			return strings.Replace(unwired.config("2"), "user = fly_postgres_user.u.name", "user = fly_postgres_user.u.name\ndatabase = \"typo\"", 1)
		},
		"an attachment that state lacks": func(_ *acctest.Env, tf *acctest.InProcess) string {
			delete(tf.State, attachmentAddress)
			return unwired.config("2")
		},
		"a tainted app": func(_ *acctest.Env, tf *acctest.InProcess) string {
			tf.Taint("fly_app.a", true)
			return unwired.config("2")
		},
		"a foreign secret and a tainted user": func(env *acctest.Env, tf *acctest.InProcess) string {
			env.Change(http.MethodPost, "/apps/$APP/secrets/DATABASE_URL", `{"value": "theirs"}`)
			tf.Taint("fly_postgres_user.u", true)
			return unwired.config("1")
		},
		"a foreign secret and no refresh": func(env *acctest.Env, tf *acctest.InProcess) string {
			env.Change(http.MethodPost, "/apps/$APP/secrets/DATABASE_URL", `{"value": "theirs"}`)
			tf.SkipRefresh = true
			return unwired.config("2")
		},
	} {
		t.Run(name, func(t *testing.T) {
			env, tf := acctest.StartInProcess(t)
			tf.Must(unwired.config("1"))
			tf.MustRefuse(spoil(env, tf), "would end a password")
		})
	}
}

func TestAccAPlanThatWouldLeaveADeadPasswordIsRefused(t *testing.T) {
	env, cli := acctest.StartCLI(t)
	cli.Configure(unwired.config("1")).Apply()
	acctest.WantText(t, cli.Configure(unwired.config("2")).MustFail("apply", "-auto-approve", "-replace=fly_app.a"), "would end a password")
	withoutUser := acctest.AppOnly + cluster() + attachment(`user = "web"`) + deployment(unwired.deployment)
	acctest.WantText(t, cli.Configure(withoutUser).MustFail("apply", "-auto-approve"), "deletes the user web")
	wantWorkingPassword(t, env, 1)

	// The user can go once the attachment has another.
	moved := strings.Replace(withoutUser, `user = "web"`, "", 1)
	cli.Configure(moved + user("password_version = 1")).Apply()
	cli.Configure(moved).Apply()
}

func TestAMoveKeepsThePasswordThatTheAppHas(t *testing.T) {
	around := acctest.AppOnly + cluster() + deployment(unwired.deployment)
	// An imported attachment is written only if it names its database too.
	attach := func(lines ...string) string { return attachment(append(lines, `database = "fly-db"`)...) }
	restored := block("fly_postgres_cluster", "copy", `name = "copy"`, "source_cluster_id = fly_postgres_cluster.c.id", `restore_time = "2001-01-01T00:00:00Z"`)
	toCopy := func(config string) string { return strings.Replace(config, ".c.id", ".copy.id", 1) }
	kept, rotated, following := user("password_version = 1"), user("password_version = 2"), attach("user = fly_postgres_user.u.name")
	toRestore := restored + toCopy(attach(`user = "web"`))
	toTakenDatabase := block("fly_postgres_database", "d", "cluster_id = fly_postgres_cluster.c.id", `name = "fly-db"`) +
		attachment("user = fly_postgres_user.u.name", "database = fly_postgres_database.d.name")
	const moveFirst, cannotRotate = "Change the attachment first", "would keep a dead password"
	moves := map[string]struct{ config, refusal string }{
		"a restore and a rotation":            {toRestore + rotated, moveFirst},
		"a restore without the user":          {toRestore, moveFirst},
		"a restore that takes the user along": {restored + toCopy(kept) + toCopy(following), moveFirst},
		"another user and a rotation":         {attach(`user = "typo"`) + rotated, moveFirst},
		"another user without the former":     {attach(`user = "typo"`), moveFirst},
		"a new database and a rotation":       {strings.Replace(toTakenDatabase, "fly-db", "other", 1) + rotated, moveFirst},
		"a taken database and a rotation":     {toTakenDatabase + rotated, moveFirst},
		"a rename to a taken name":            {strings.Replace(kept, `"web"`, `"fly-user"`, 1) + following, moveFirst},
		"a rename that is not followed":       {strings.Replace(kept, `"web"`, `"other"`, 1) + attach(`user = "web"`), "deletes the user web"},
	}
	imported := func(env *acctest.Env, tf *acctest.InProcess) {
		delete(tf.State, attachmentAddress)
		tf.MustImport(attachmentAddress, onlyCluster(t, env).ID+","+env.App+",DATABASE_URL")
	}
	for name, test := range map[string]struct {
		prepare func(*acctest.Env, *acctest.InProcess)
		// refusal is that of every move, where the plan does not know what the secret holds.
		refusal string
	}{
		"in state": {prepare: func(*acctest.Env, *acctest.InProcess) {}},
		"imported": {imported, cannotRotate},
		"tainted":  {func(_ *acctest.Env, tf *acctest.InProcess) { tf.Taint(attachmentAddress, true) }, cannotRotate},
		"lost in a failed replacement": {func(_ *acctest.Env, tf *acctest.InProcess) {
			tf.Taint(attachmentAddress, true)
			tf.MustFail(around+toRestore+kept, "restore_time must be in the past")
		}, cannotRotate},
	} {
		t.Run(name, func(t *testing.T) {
			env, tf := acctest.StartInProcess(t)
			tf.Must(unwired.config("1"))
			test.prepare(env, tf)
			for name, move := range moves {
				t.Log(name)
				tf.MustRefuse(around+move.config, cmp.Or(test.refusal, move.refusal))
			}
			tf.MustFail(around+toRestore+kept, "restore_time must be in the past")
			wantWorkingPassword(t, env, 1)
		})
	}
}

func TestANewSecretNameIsAMove(t *testing.T) {
	_, tf := acctest.StartInProcess(t)
	tf.Must(unwired.config("1"))
	renamed := wiring{`secret_name = "OTHER"`, unwired.deployment}
	tf.MustRefuse(renamed.config("2"), "Change the attachment first")
}

func TestAPasswordThatTheApplyHasDeliveredIsKept(t *testing.T) {
	// The attachment does not refer to its user, which here comes after it.
	config := func(version, pooled string) string {
		return acctest.AppOnly + cluster() + deployment(unwired.deployment) + attachment(`user = "web"`, "pooled = "+pooled) +
			user("password_version = "+version, "depends_on = ["+attachmentAddress+"]")
	}
	env, tf := acctest.StartInProcess(t)
	tf.Must(strings.Replace(unwired.config("1"), "user = fly_postgres_user.u.name", "user = fly_postgres_user.u.name\npooled = false", 1))
	tf.MustFail(config("2", "true"), "so it was kept", "fly_postgres_user.NAME.name")
	wantWorkingPassword(t, env, 2)
	tf.Must(unwired.config("2"))
	wantWorkingPassword(t, env, 3)
}

func TestAnUnhealthyMachineDoesNotKeepThePasswordFromTheOthers(t *testing.T) {
	env, tf := acctest.StartInProcess(t)
	config := func(version string) string {
		return acctest.AppOnly + cluster() + user("password_version = "+version) + attachment("user = fly_postgres_user.u.name", `timeouts { update = "8s" }`)
	}
	tf.Must(config("1"))
	for _, image := range []string{"emulator/unhealthy", "nginx"} {
		env.Change(http.MethodPost, "/apps/$APP/machines", `{"config": {"image": "`+image+`", "checks": {"up": {"type": "tcp", "port": 80}}}}`)
	}
	env.Fly.Settle()
	acctest.WantText(t, strings.Join(tf.Must(config("2")).Warnings, "\n"), "was not healthy, and still is not")
	wantWorkingPassword(t, env, 2)
}

func TestARotationNamesAnAppThatHasNoAttachmentHere(t *testing.T) {
	env := acctest.Emulated(t, emulator.Options{})
	tf := env.InProcess()
	config := func(version string) string { return acctest.AppOnly + cluster() + user("password_version = "+version) }
	tf.Must(config("1"))
	tf.WantWarning(config("2"), "will stop working", "No app is attached")
	env.Change(http.MethodPost, "/postgres/"+onlyCluster(t, env).ID+"/attachments", `{"app_name": "`+env.App+`"}`)
	tf.WantWarning(config("2"), "are attached to its cluster: "+env.App)
}
