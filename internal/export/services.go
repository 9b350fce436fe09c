package export

import (
	"slices"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/postgres"
)

// The defaults of the resources' arguments. All that hold data have deletion_protection by default.
const (
	defaultDiskGB       = 10
	defaultMajorVersion = "16"
	defaultRole         = "schema_admin"
	defaultSchema       = "public"
	defaultRedisPlan    = "Pay-as-you-go"
)

func (m *module) addServices(org organization) {
	m.inFile(servicesFile, func() {
		for _, each := range org.clusters {
			m.addCluster(each)
		}
		for _, each := range org.redis {
			m.addRedis(each)
		}
		for _, each := range org.buckets {
			m.addBucket(each)
		}
	})
}

func (m *module) addCluster(c cluster) {
	self := m.add(m.newAddress("fly_postgres_cluster", c.Name), c.ID)
	self.set("name", text(c.Name))
	self.set("region", text(c.Region))
	self.set("plan", text(c.Plan))
	self.setIf(c.DiskSizeGB > 0 && c.DiskSizeGB != defaultDiskGB, "disk_size_gb", number(c.DiskSizeGB))
	self.setIf(c.MajorVersion != "" && c.MajorVersion != defaultMajorVersion, "pg_major_version", text(c.MajorVersion))
	self.setIf(c.PostGISEnabled, "postgis_enabled", boolean(true))

	addInCluster := func(typeName string, keys ...string) resource {
		r := m.add(m.newAddress(typeName, append([]string{c.Name}, keys...)...), append([]string{c.ID}, keys...)...)
		r.set("cluster_id", self.attribute("id"))
		r.set("name", text(keys[len(keys)-1]))
		return r
	}
	const badName = "The %s %q of the cluster %s has a name that Fly's API does not take."
	for _, database := range c.databases {
		if !postgres.DatabaseNamePattern.MatchString(database.Name) {
			m.leaveOut(badName, "database", database.Name, c.Name)
			continue
		}
		parent := addInCluster("fly_postgres_database", database.Name)
		for _, extension := range c.extensions[database.Name] {
			if extension.Installed == nil || extension.IsSystem {
				continue
			}
			r, schema := addInCluster("fly_postgres_extension", database.Name, extension.Name), extension.Installed.Schema
			r.setIf(database.Name != fly.DefaultDatabase, "database", parent.attribute("name"))
			r.setIf(schema != "" && schema != defaultSchema, "schema", text(schema))
		}
	}
	for _, user := range c.users {
		if !postgres.UserNamePattern.MatchString(user.Name) {
			m.leaveOut(badName, "user", user.Name, c.Name)
			continue
		}
		addInCluster("fly_postgres_user", user.Name).setIf(user.Role != "" && user.Role != defaultRole, "role", text(user.Role))
	}
	for _, attached := range c.AttachedApps {
		m.leaveOut("The attachment of the cluster %s to the app %s, since Fly does not say which user, database and secret it has. "+
			"It goes on working until its password is rotated. Before that, import a fly_postgres_attachment with the ID %s,%[2]s,DATABASE_URL, "+
			"or with its other secret's name, and give it database and user = fly_postgres_user.NAME.name.", c.Name, attached.Name, c.ID)
	}
}

func (m *module) addRedis(redis fly.AddOn) {
	r := m.add(m.newAddress("fly_redis", redis.Name), redis.ID)
	r.set("name", text(redis.Name))
	r.set("region", text(redis.Region))
	r.setIf(redis.Plan.DisplayName != "" && !redis.Plan.IsNamed(defaultRedisPlan), "plan", text(redis.Plan.DisplayName))
	r.setIf(len(redis.ReadRegions) > 0, "read_regions", texts(slices.Sorted(slices.Values(redis.ReadRegions))))
	r.setIf(redis.Options.Bool("eviction"), "eviction", boolean(true))
	r.setIf(redis.Options.Bool("auto_upgrade"), "auto_upgrade", boolean(true))
	if redis.URL == "" {
		m.note("Fly does not show this token the URL of %s, and its import needs that. Apply with a token that is not read-only.", r.address)
	}
}

func (m *module) addBucket(bucket fly.AddOn) {
	r := m.add(m.newAddress("fly_tigris_bucket", bucket.Name), bucket.ID)
	r.set("name", text(bucket.Name))
	r.setIf(bucket.Options.Bool("public"), "public", boolean(true))
	domain := bucket.Options.String("website", "domain_name")
	r.setIf(domain != "", "custom_domain", text(domain))
	m.leaveOut("The keys of the bucket %s, which Fly gives only once. The apps keep those that they have.", bucket.Name)
}
