package addon_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/driver"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator/addons"
)

const (
	redisAddress  = "fly_redis.r"
	bucketAddress = "fly_tigris_bucket.b"
	unprotected   = "deletion_protection = false"
)

var (
	updatesRedis  = acctest.Actions{redisAddress: driver.Update}
	updatesBucket = acctest.Actions{bucketAddress: driver.Update}
)

func redis(lines ...string) string {
	return fmt.Sprintf("resource \"fly_redis\" \"r\" {\nname = \"shop\"\nregion = \"iad\"\naccept_terms = true\n%s\n}\n", strings.Join(lines, "\n"))
}

func bucket(lines ...string) string {
	return fmt.Sprintf("resource \"fly_tigris_bucket\" \"b\" {\nname = \"shop\"\naccept_terms = true\n%s\n}\n", strings.Join(lines, "\n"))
}

func wantSettings(t *testing.T, env *acctest.Env, want string) {
	t.Helper()
	addOn := acctest.Only(t, env.Fly.AddOns())
	options, err := json.Marshal(addOn.Options)
	env.Must(err)
	acctest.WantEqual(t, "settings", strings.TrimSpace(fmt.Sprintf("%s %v %s", addOn.PlanID, addOn.ReadRegions, options)), want)
}

func edit(t *testing.T, env *acctest.Env, change func(*emulator.AddOn)) {
	t.Helper()
	env.Must(env.Fly.EditAddOn(acctest.Only(t, env.Fly.AddOns()).ID, change))
}

func TestRedisChangesInPlace(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, tf *acctest.InProcess) {
		tf.MustRefuse(redis(`plan = "huge"`), `"Fixed 1GB"`)
		tf.MustRefuse(redis(`read_regions = ["iad"]`), "primary region")
		tf.Must(redis())
		wantSettings(t, env, "plan_payg [] {}")
		made := acctest.Only(t, env.Fly.AddOns())
		acctest.WantEqual(t, "url", tf.Attr(redisAddress, "url"), made.URL())

		fixed := redis(`plan = "fixed 1gb"`, `read_regions = ["ams"]`, "eviction = true")
		tf.MustDo(fixed, updatesRedis)
		wantSettings(t, env, `plan_1gb [ams] {"eviction":true}`)
		edit(t, env, func(a *emulator.AddOn) {
			a.PlanID, a.ReadRegions, a.Options["eviction"] = "plan_5gb", nil, json.RawMessage("false")
		})
		tf.MustDo(fixed, updatesRedis)
		wantSettings(t, env, `plan_1gb [ams] {"eviction":true}`)

		growing := redis(`plan = "fixed 1gb"`, "auto_upgrade = true")
		tf.MustDo(growing, updatesRedis)
		edit(t, env, func(a *emulator.AddOn) { a.PlanID = "plan_5gb" })
		tf.MustDo(growing, nil)
		tf.MustDo(strings.Replace(growing, "auto_upgrade", "eviction = true\nauto_upgrade", 1), updatesRedis)
		wantSettings(t, env, `plan_5gb [] {"auto_upgrade":true,"eviction":true}`)

		env.Fly.AddToken(env.Variables["FLY_API_TOKEN"], emulator.Grant{Org: "personal", ReadOnly: true})
		tf.MustDo(strings.Replace(growing, "auto_upgrade", "eviction = true\nauto_upgrade", 1), nil)
		acctest.WantEqual(t, "url and plan", tf.Attr(redisAddress, "url")+tf.Attr(redisAddress, "current_plan"), made.URL()+"Fixed 5GB")
	})
}

func TestABucketKeepsItsKeysAndItsOtherOptions(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, tf *acctest.InProcess) {
		tf.Must(bucket("public = false", `custom_domain = "a.example.com"`))
		wantSettings(t, env, `[] {"accelerate":false,"public":false,"website":{"domain_name":"a.example.com"}}`)
		tf.MustDo(bucket("public = true", `custom_domain = "a.example.com"`), updatesBucket)
		wantSettings(t, env, `[] {"accelerate":false,"public":true,"website":{"domain_name":"a.example.com"}}`)
		tf.MustDo(bucket(), updatesBucket)
		wantSettings(t, env, `[] {"accelerate":false,"public":false,"website":{"domain_name":""}}`)
		acctest.WantEqual(t, "the key", tf.Attr(bucketAddress, "environment.AWS_SECRET_ACCESS_KEY"), acctest.Only(t, env.Fly.AddOns()).Secret)
	})
}

func TestABucketThatWasMadePublicOutsideIsMadePrivateAgain(t *testing.T) {
	env, tf := acctest.StartInProcess(t)
	tf.Must(bucket())
	edit(t, env, func(a *emulator.AddOn) {
		a.Options["public"], a.Options["accelerate"] = json.RawMessage("true"), json.RawMessage("true")
	})
	tf.WantWarning(bucket(), "A bucket is public")
	tf.MustDo(bucket("public = false"), updatesBucket)
	wantSettings(t, env, `[] {"accelerate":true,"public":false,"website":{"domain_name":""}}`)
}

func TestTheKeysAreSavedWhenTheRestOfTheCreateFails(t *testing.T) {
	env, tf := acctest.StartInProcess(t)
	config := bucket(`custom_domain = "a.example.com"`)
	env.WhileFailing("UpdateAddOn", func() { tf.MustFail(config, "custom domain", "terraform untaint") })
	tf.Taint(bucketAddress, false)
	tf.MustDo(config, updatesBucket)
	acctest.WantEqual(t, "the key", tf.Attr(bucketAddress, "environment.AWS_SECRET_ACCESS_KEY"), acctest.Only(t, env.Fly.AddOns()).Secret)
}

func TestALostReplyLeavesOneRenamedBucketAndNamesIt(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, tf *acctest.InProcess) {
		var struck atomic.Bool
		env.Fly.RenameNewAddOns("-1234")
		env.Fly.SetFaults(func(request emulator.Request) *emulator.Fault {
			if request.Route == "CreateAddOn" && !struck.Swap(true) {
				return &emulator.Fault{Kind: emulator.Fault500, AfterEffect: true}
			}
			return nil
		})
		tf.MustFail(bucket(), "shop-1234", "import {", "has no keys", "fly storage destroy")
		env.DeleteAddOn(acctest.Only(t, env.Fly.AddOns()).ID)
		acctest.WantText(t, strings.Join(tf.Must(bucket()).Warnings, "\n"), "named shop-1234")
		acctest.WantEqual(t, "the key", tf.Attr(bucketAddress, "environment.AWS_SECRET_ACCESS_KEY"), acctest.Only(t, env.Fly.AddOns()).Secret)
	})
}

func TestAddOnsOfOneNameAreToldApart(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, tf *acctest.InProcess) {
		kept := env.Fly.SeedAddOn(emulator.AddOn{Type: addons.Tigris, Name: "shop"})
		tf.MustFail(bucket(), "import {", kept.ID)
		if err := tf.Import(t.Context(), env.Config(""), redisAddress, kept.ID); err == nil || !strings.Contains(err.Error(), "of the kind tigris") {
			t.Fatalf("importing a bucket as Redis: %v", err)
		}
		tf.Must(redis(unprotected))
		tf.Must("")
		acctest.WantEqual(t, "what is left", acctest.Only(t, env.Fly.AddOns()).ID, kept.ID)
		tf.MustImport(bucketAddress, kept.ID)
		env.WantNoWrites(func() { tf.Must(bucket()) })
	})
}

func TestAnAddOnThatIsDeletedOutsideIsMadeAgainOnlyWithoutProtection(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(_ *testing.T, env *acctest.Env, tf *acctest.InProcess) {
		for address, config := range map[string]func(...string) string{redisAddress: redis, bucketAddress: bucket} {
			tf.Must(config())
			env.DeleteAddOn(tf.Attr(address, "id"))
			env.WantNoWrites(func() { tf.MustFail(config(), "Fly no longer has", "deletion_protection = false") })
			tf.MustDo(config(unprotected), acctest.Actions{address: driver.Replace})
			env.DeleteAddOn(tf.Attr(address, "id"))
			tf.MustDo(config(), acctest.Actions{address: driver.Create})
			env.DeleteAddOn(tf.Attr(address, "id"))
			tf.MustDestroy(config())
		}
	})
}

func TestTermsAreAcceptedOnlyWithConsent(t *testing.T) {
	t.Parallel()
	env := acctest.Emulated(t, emulator.Options{Quirks: emulator.Quirks{AddOnTermsEnforced: true}})
	tf := env.InProcess()
	tf.MustFail(strings.Replace(bucket(), "accept_terms = true", "", 1), "set accept_terms = true")
	acctest.WantEqual(t, "writes", env.Writes(), []string{"CreateAddOn"})
	tf.Must(bucket(unprotected))

	// A token that may not accept the terms works once somebody has.
	env.Fly.AddToken(env.Variables["FLY_API_TOKEN"], emulator.Grant{Org: "personal"})
	tf.MustDo(strings.Replace(bucket(unprotected), "shop", "store", 1), acctest.Actions{bucketAddress: driver.Replace})
}

func TestARenameWithoutAMovedBlockIsRefused(t *testing.T) {
	_, tf := acctest.StartInProcess(t)
	tf.Must(bucket(unprotected))
	tf.MustRefuse(strings.Replace(bucket(unprotected), `"b"`, `"renamed"`, 1), "moved block")
}

func TestAnUpdateLeavesProdPackAlone(t *testing.T) {
	env, tf := acctest.StartInProcess(t)
	tf.Must(redis())
	edit(t, env, func(a *emulator.AddOn) { a.ProdPack, a.Options["prod_pack"] = true, json.RawMessage("false") })
	tf.MustDo(redis("eviction = true"), updatesRedis)
	acctest.WantEqual(t, "Prod Pack", acctest.Only(t, env.Fly.AddOns()).ProdPack, true)
}

func TestARefusedAgreementDoesNotStopTheCreate(t *testing.T) {
	t.Parallel()
	env := acctest.Emulated(t, emulator.Options{Quirks: emulator.Quirks{NeedlessAgreementRefused: true, AddOnTermsEnforced: true}})
	env.InProcess().Must(redis())

	env.Fly.AddToken(env.Variables["FLY_API_TOKEN"], emulator.Grant{Org: "personal"})
	env.InProcess().MustFail(bucket(), "has not agreed", "The agreement to the terms had failed", "have one agree with flyctl")
}

func TestABucketIsCreatedWithAccelerate(t *testing.T) {
	t.Parallel()
	env := acctest.Emulated(t, emulator.Options{Quirks: emulator.Quirks{BucketNeedsAccelerate: true}})
	env.InProcess().Must(bucket())
	wantSettings(t, env, `[] {"accelerate":false,"public":false,"website":{"domain_name":""}}`)
}

func TestABucketNameThatAStrangerHasIsRecognised(t *testing.T) {
	env, tf := acctest.StartInProcess(t)
	env.Fly.SeedAddOn(emulator.AddOn{Type: addons.Tigris, Org: "strangers", Name: "shop"})
	tf.MustFail(bucket(), "unavailable for creation", "Choose another name")
}
