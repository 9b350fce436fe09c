package probes

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

func postgresProbes() []Probe {
	create := func(l *lab) reply {
		created := l.post("/postgres", fmt.Sprintf(`{"org_slug": "$ORG", "name": "$APP", "region": %q, "plan": "basic", "disk_size_gb": 10, "pg_major_version": "16"}`, l.options.Region))
		if id := created.text("data.id"); id != "" {
			l.toDelete["the cluster "+id] = func(ctx context.Context, client *fly.Client) error { return client.DeleteCluster(ctx, id) }
		}
		return created
	}
	cluster := func(l *lab) string {
		return l.keep("cluster", func() string { return "/postgres/" + create(l).must().text("data.id") })
	}
	return []Probe{
		whether("ClusterReadyBeforeHost", "Is a new cluster ready before it has a host?", func(l *lab) bool {
			var last reply
			path := cluster(l)
			l.until("the cluster to be ready", clusterWaitLimit, func() bool {
				last = l.get(path)
				return last.text("data.status") == "ready"
			})
			return last.text("data.endpoints.primary.direct.host") == ""
		}),
		fact("Has a new cluster the database fly-db and the user fly-user?", "yes", func(l *lab) string {
			l.until("the cluster's users", waitLimit, func() bool { return len(l.get(cluster(l)+"/users").list("data")) > 0 })
			hasDatabase := slices.ContainsFunc(l.get(cluster(l)+"/databases").must().list("data"), func(database reply) bool { return database.text("name") == "fly-db" })
			return yesOrNo(hasDatabase && l.get(cluster(l)+"/users/fly-user/credentials").has("data.password"))
		}),
		ask("DuplicateDatabaseAccepted", "What does the create of a database that exists give?", "400", "201", func(l *lab) string {
			l.post(cluster(l)+"/databases", `{"name": "probe"}`).must()
			return l.post(cluster(l)+"/databases", `{"name": "probe"}`).status()
		}),
		ask("AbsentExtensionRefused", "What does the delete of an extension that is not installed give?", "204", "400", func(l *lab) string {
			return l.remove(cluster(l) + "/databases/probe/extensions/citext").status()
		}),
		ask("ClusterNamesRepeat", "What does a cluster name that is taken give?", "422", "201", func(l *lab) string {
			cluster(l)
			return create(l).status()
		}),
		ask("DeletedClusterIs404", "What does a read of a cluster give just after it is deleted?", "200", "404", func(l *lab) string {
			l.remove(cluster(l)).must()
			var last reply
			l.until("the cluster to be deleted", clusterWaitLimit, func() bool {
				last = l.get(cluster(l))
				return last.Status/100 == 4 || last.text("data.status") == "deleted"
			})
			return last.status()
		}),
	}
}

func addOnProbes() []Probe {
	agree := func(l *lab, kind string) reply {
		const mutation = `mutation { createExtensionTosAgreement(input: {addOnProviderName: %q, organizationId: %q}) { clientMutationId } }`
		return l.graphQL(fmt.Sprintf(mutation, kind, l.organization().ID), nil)
	}
	// create creates an add-on, and returns its ID, its status and its keys.
	create := func(l *lab, kind, fields string) reply {
		org := l.organization().ID
		if l.options.AcceptTerms {
			agree(l, kind)
		}
		created := l.graphQL(fmt.Sprintf(`mutation { createAddOn(input: {type: %s, organizationId: %q, name: "$APP", %s}) { addOn { id status environment } } }`, kind, org, fields), nil)
		if id := created.text("data.createAddOn.addOn.id"); id != "" {
			l.toDelete["the add-on "+id] = func(ctx context.Context, client *fly.Client) error { return client.DeleteAddOn(ctx, id) }
		}
		return reply{value: created.must().at("data.createAddOn.addOn")}
	}
	read := func(l *lab, id, field string) reply {
		return l.graphQL(fmt.Sprintf(`{ addOn(id: %q) { %s } }`, id, field), nil)
	}
	var created reply
	bucket := func(l *lab) string {
		return l.keep("bucket", func() string {
			created = create(l, "tigris", `options: {public: false, accelerate: false, website: {domain_name: ""}}`)
			return created.text("id")
		})
	}
	return []Probe{
		whether("AddOnsStartPending", "Is a new bucket still being set up when its create returns?", func(l *lab) bool {
			bucket(l)
			return slices.Contains([]string{"creating", "provisioning", "pending"}, created.text("status"))
		}),
		fact("Can an add-on be read by its ID?", "yes", func(l *lab) string {
			return yesOrNo(read(l, bucket(l), "id").text("data.addOn.id") == bucket(l))
		}),
		fact("Is a new add-on in its organization's list within 9 s?", "yes", func(l *lab) string {
			const list = `{ organization(slug: %q) { addOns(type: tigris, first: 100) { nodes { id } } } }`
			id := bucket(l)
			return l.isSoonListed(id, "id", func() []reply {
				return l.graphQL(fmt.Sprintf(list, l.organization().RawSlug), nil).must().list("data.organization.addOns.nodes")
			})
		}),
		whether("NeedlessAgreementRefused", "Is a second agreement to a partner's terms refused?", func(l *lab) bool {
			if !l.options.AcceptTerms {
				skip("it needs ACCEPT_TERMS=1")
			}
			agree(l, "tigris")
			second := agree(l, "tigris")
			if strings.Contains(second.text("errors.0.message"), "Not authorized") {
				skip("it needs an administrator's token")
			}
			return !second.isOK()
		}),
		fact("Which replies have a bucket's keys?", "create: yes, read: no", func(l *lab) string {
			inRead := read(l, bucket(l), "environment").must().has("data.addOn.environment.AWS_SECRET_ACCESS_KEY")
			return "create: " + yesOrNo(created.has("environment.AWS_SECRET_ACCESS_KEY")) + ", read: " + yesOrNo(inRead)
		}),
		whether("TigrisOmitsOptions", "Does a read of a bucket leave out its options?", func(l *lab) bool {
			return !read(l, bucket(l), "options").must().has("data.addOn.options.public")
		}),
		whether("BucketNeedsAccelerate", "Are a bucket's options refused without accelerate?", func(l *lab) bool {
			const update = `mutation { updateAddOn(input: {addOnId: %q, options: {public: false, website: {domain_name: ""}}}) { addOn { id } } }`
			return !l.graphQL(fmt.Sprintf(update, bucket(l)), nil).isOK()
		}),
		fact("Does a Redis database keep an option that an update sets?", "yes", func(l *lab) string {
			plans := l.graphQL(`{ addOnPlans(type: upstash_redis, first: 100) { nodes { id displayName } } }`, nil).must().list("data.addOnPlans.nodes")
			i := slices.IndexFunc(plans, func(plan reply) bool { return plan.text("displayName") == "Pay-as-you-go" })
			if i < 0 {
				giveUp("Fly lists no plan named Pay-as-you-go, which is the default of fly_redis")
			}
			plan := fmt.Sprintf("planId: %q, readRegions: []", plans[i].text("id"))
			id := create(l, "upstash_redis", fmt.Sprintf("primaryRegion: %q, options: {}, %s", l.options.Region, plan)).text("id")
			l.graphQL(fmt.Sprintf(`mutation { updateAddOn(input: {addOnId: %q, options: {eviction: true}, %s}) { addOn { id } } }`, id, plan), nil).must()
			return yesOrNo(read(l, id, "options").must().text("data.addOn.options.eviction") == "true")
		}),
		fact("What does a read of a deleted bucket say?", "Could not find AddOn", func(l *lab) string {
			l.graphQL(fmt.Sprintf(`mutation { deleteAddOn(input: {addOnId: %q}) { deletedAddOnName } }`, bucket(l)), nil).must()
			l.sleep(l.options.Settle / 3)
			return read(l, bucket(l), "id").text("errors.0.message")
		}),
	}
}
