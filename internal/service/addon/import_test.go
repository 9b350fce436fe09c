package addon_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator/addons"
)

func onlyRequired(config string) string { return strings.Replace(config, "accept_terms = true", "", 1) }

func seed(env *acctest.Env, addOn emulator.AddOn, options string) (id string) {
	env.Must(json.Unmarshal([]byte(options), &addOn.Options))
	addOn.Name = "shop"
	return env.Fly.SeedAddOn(addOn).ID
}

func seedPublicBucket(env *acctest.Env) (id string) {
	return seed(env, emulator.AddOn{Type: addons.Tigris}, `{"accelerate":false,"public":true,"website":{"domain_name":"a.example.com"}}`)
}

func seedLargeRedis(env *acctest.Env) (id string) {
	settings := addons.Settings{PlanID: "plan_1gb", ReadRegions: []string{"lhr", "ams"}}
	return seed(env, emulator.AddOn{Type: addons.Redis, PrimaryRegion: "iad", Settings: settings}, `{"auto_upgrade":true,"eviction":true}`)
}

func TestAnImportedBucketKeepsWhatIsOmitted(t *testing.T) {
	env, tf := acctest.StartInProcess(t)
	tf.MustImport(bucketAddress, seedPublicBucket(env))
	env.WantNoWrites(func() {
		tf.MustDo(onlyRequired(bucket()), nil)
		tf.WantWarning(onlyRequired(bucket()), "A bucket is public")
		tf.MustDo(onlyRequired(bucket("public = true", `custom_domain = "a.example.com"`)), nil)
		tf.MustDo(bucket("public = true"), updatesBucket)
	})
	tf.MustDo(bucket(), updatesBucket)
	wantSettings(t, env, `[] {"accelerate":false,"public":false,"website":{"domain_name":"a.example.com"}}`)
}

func TestAnImportedRedisKeepsWhatIsOmitted(t *testing.T) {
	acctest.BothAnswersInProcess(t, func(t *testing.T, env *acctest.Env, tf *acctest.InProcess) {
		tf.MustImport(redisAddress, seedLargeRedis(env))
		env.WantNoWrites(func() {
			tf.MustDo(onlyRequired(redis()), nil)
			tf.MustDo(onlyRequired(redis("eviction = true", `plan = "Fixed 1GB"`, `read_regions = ["ams", "lhr"]`)), nil)
			tf.MustDo(redis("eviction = true", `plan = "fixed 1gb"`), updatesRedis)
		})
		tf.MustDo(redis(), updatesRedis)
		wantSettings(t, env, `plan_1gb [ams lhr] {"auto_upgrade":true,"eviction":false}`)
		tf.MustDo(redis(`read_regions = ["ams"]`), updatesRedis)
		tf.MustDo(redis(), updatesRedis)
		wantSettings(t, env, `plan_1gb [] {"auto_upgrade":true,"eviction":false}`)
	})
}

func TestOptionsThatFlyDoesNotReportAreNotOverwritten(t *testing.T) {
	t.Parallel()
	env := acctest.Emulated(t, emulator.Options{Quirks: emulator.Quirks{TigrisOmitsOptions: true}})
	tf := env.InProcess()
	tf.MustImport(bucketAddress, seedPublicBucket(env))
	env.WantNoWrites(func() { tf.MustFail(bucket("public = true"), "Set both public and custom_domain") })
	tf.Must(bucket("public = true", `custom_domain = ""`))
	wantSettings(t, env, `[] {"accelerate":false,"public":true,"website":{"domain_name":""}}`)
}

func TestARedisIsNotImportedWithoutItsURL(t *testing.T) {
	t.Parallel()
	env := acctest.Emulated(t, emulator.Options{Quirks: emulator.Quirks{ReadOnlyTokenSeesNoPasswords: true}})
	env.Fly.AddToken(env.Variables["FLY_API_TOKEN"], emulator.Grant{Org: "personal", ReadOnly: true})
	err := env.InProcess().Import(t.Context(), env.Config(""), redisAddress, seedLargeRedis(env))
	if err == nil || !strings.Contains(err.Error(), "does not show its URL") {
		t.Fatalf("got %v, want a refusal", err)
	}
}
