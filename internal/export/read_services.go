package export

import (
	"cmp"
	"context"
	"slices"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/service/postgres"
)

// These are read one after another, because Fly's rate limits may count all clusters as one, and all add-ons.

type cluster struct {
	fly.Cluster
	databases []fly.Database
	users     []fly.PostgresUser
	// extensions holds those that each database has or could have.
	extensions map[string][]fly.Extension
}

func (r *reader) readClusters(ctx context.Context, org string) (clusters []cluster) {
	listed, _ := readIn(ctx, r, "The Postgres clusters", org, r.client.ListClusters)
	slices.SortFunc(listed, func(a, b fly.Cluster) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) })
	for _, entry := range slices.DeleteFunc(listed, fly.Cluster.IsGone) {
		found, ok := readIn(ctx, r, "The Postgres cluster "+entry.Name, entry.ID, r.client.GetCluster)
		if ok {
			clusters = append(clusters, r.readCluster(ctx, found))
			r.say("Read the Postgres cluster %s", entry.Name)
		}
	}
	return clusters
}

func (r *reader) readCluster(ctx context.Context, found fly.Cluster) cluster {
	of := " of the cluster " + found.Name
	c := cluster{Cluster: found, extensions: map[string][]fly.Extension{}}
	c.databases, _ = readIn(ctx, r, "The databases"+of, c.ID, r.client.ListDatabases)
	c.users, _ = readIn(ctx, r, "The users"+of, c.ID, r.client.ListPostgresUsers)
	slices.SortFunc(c.databases, func(a, b fly.Database) int { return cmp.Compare(a.Name, b.Name) })
	slices.SortFunc(c.users, func(a, b fly.PostgresUser) int { return cmp.Compare(a.Name, b.Name) })
	for _, database := range c.databases {
		if postgres.DatabaseNamePattern.MatchString(database.Name) {
			list := func(ctx context.Context) ([]fly.Extension, error) {
				return r.client.ListExtensions(ctx, c.ID, database.Name)
			}
			c.extensions[database.Name], _ = read(ctx, r, "The extensions in "+database.Name+of, list)
		}
	}
	return c
}

func (r *reader) readAddOns(ctx context.Context, org string, kind fly.AddOnType, noun string) (addOns []fly.AddOn) {
	listed, _ := read(ctx, r, "The "+noun+"s", func(ctx context.Context) ([]fly.AddOn, error) { return r.client.ListAddOns(ctx, org, kind) })
	slices.SortFunc(listed, func(a, b fly.AddOn) int { return cmp.Compare(a.Name, b.Name) })
	for _, entry := range listed {
		if found, ok := readIn(ctx, r, "The "+noun+" "+entry.Name, entry.ID, r.client.GetAddOn); ok {
			addOns = append(addOns, found)
			r.say("Read the %s %s", noun, entry.Name)
		}
	}
	return addOns
}
