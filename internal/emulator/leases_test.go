package emulator_test

import (
	"testing"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

const nonceHeader = "fly-machine-lease-nonce"

func TestLeases(t *testing.T) {
	t.Parallel()
	withAndWithoutQuirks(t, func(f fly, other bool) {
		_, path := f.seed("started", nginx)
		f.get(path+"/lease").is(404, "lease not found")
		lease := f.post(path+"/lease", `{"ttl":60,"description":"mine"}`).is(201, `"status":"success"`, `"description":"mine"`)
		equal(f.t, lease.at("data", "version"), f.only().InstanceID)
		holder := f.with(nonceHeader, lease.at("data", "nonce"))

		f.post(path+"/lease", "").is(409, `"code":"invalid"`, "lease currently held by").lacks(`"error":`)
		f.post(path+"/stop", "").is(pick(other, 409, 412))
		f.delete(path + "?force=true").is(pick(other, 409, 412))
		f.delete(path + "/lease").is(400)
		f.post(path+"/metadata/a", `{"value":"b"}`).is(204)

		holder.post(path+"/lease", `{"ttl":60}`).is(201, lease.at("data", "nonce"))
		holder.post(path, `{"config":`+nginx+`}`).is(200)
		equal(f.t, len(f.Leases()), 1)
		holder.delete(path+"/lease").is(200, `"data":{"ok":true}`)
		holder.post(path+"/lease", "").is(404, "lease not found")
		equal(f.t, len(f.Leases()), 0)
	})
}

func TestLeaseWithCreate(t *testing.T) {
	t.Parallel()
	f := start(t, emulator.Options{})
	created := f.post(machines, `{"lease_ttl":60,"config":`+nginx+`}`)
	equal(t, f.Leases()[0].Nonce, created.at("nonce"))
	f.with(nonceHeader, created.at("nonce")).delete(machines + "/" + created.at("id") + "?force=true").is(200)
	f.Settle()
	equal(t, len(f.Leases()), 0)
}

func TestAnotherHoldersLeaseRunsOut(t *testing.T) {
	t.Parallel()
	f := start(t, emulator.Options{})
	id, path := f.seed("started", nginx)
	f.check(f.HoldLease("web", id, "ci@example.com", time.Hour))
	f.post(path+"/lease", "").is(409, "held by ci@example.com")
	f.check(f.HoldLease("web", id, "ci@example.com", 10*time.Millisecond))
	eventually(t, "the lease expires", func() bool { return f.post(path+"/lease", "").status == 201 })
}
