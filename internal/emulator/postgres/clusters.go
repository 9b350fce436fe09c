package postgres

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"
)

// Regions are those that offer Managed Postgres.
var Regions = []string{"ams", "fra", "gru", "iad", "lax", "lhr", "nrt", "ord", "sin", "sjc", "syd", "yyz"}

// developerPlan has a small disk and no pooler. Its replies still name a pooler's host, at which nothing would answer.
const developerPlan = "dev-256"

var plans = []string{"basic", "starter", "launch", "scale", "Performance", developerPlan}

// diskLimits returns the sizes that a plan allows, in GB. The least is the default.
func diskLimits(plan string) (least, most int) {
	if strings.EqualFold(plan, developerPlan) {
		return 1, 5
	}
	return 10, 1000
}

type named struct {
	Name string `json:"name"`
}

type summaryJSON struct {
	ID           string  `json:"id"`
	Name         string  `json:"name"`
	Status       string  `json:"status"`
	Region       string  `json:"region"`
	Plan         string  `json:"plan"`
	CreatedAt    string  `json:"created_at"`
	AttachedApps []named `json:"attached_apps"`
}

type endpointJSON struct {
	Host string `json:"host"`
	Port int    `json:"port"`
}

type clusterJSON struct {
	summaryJSON
	MajorVersion   string                             `json:"pg_major_version"`
	PostGISEnabled bool                               `json:"postgis_enabled"`
	DiskSizeGB     int                                `json:"disk_size_gb"`
	Organization   map[string]string                  `json:"organization"`
	Endpoints      map[string]map[string]endpointJSON `json:"endpoints"`
}

func (c *Cluster) summary() summaryJSON {
	apps := []named{}
	for _, app := range c.Apps {
		apps = append(apps, named{app})
	}
	return summaryJSON{c.ID, c.Name, c.Status, c.Region, c.Plan, c.CreatedAt.UTC().Format(time.RFC3339), apps}
}

func (c *Cluster) reply(status int) (Reply, error) {
	body := clusterJSON{c.summary(), c.MajorVersion, c.PostGISEnabled, c.DiskSizeGB, map[string]string{"name": c.Org, "slug": c.Org}, nil}
	if c.Status == "ready" && !c.lacksEndpoints {
		body.Endpoints = map[string]map[string]endpointJSON{"primary": {
			"direct": {"direct." + c.ID + ".flympg.net", 5432}, "pooler": {"pgbouncer." + c.ID + ".flympg.net", 5432},
		}}
	}
	return data(status, body)
}

func (s *Service) add(cluster Cluster) *Cluster {
	cluster.ID, cluster.Plan, cluster.Region = cmp.Or(cluster.ID, newID()), cmp.Or(cluster.Plan, plans[0]), cmp.Or(cluster.Region, "iad")
	leastGB, _ := diskLimits(cluster.Plan)
	cluster.MajorVersion, cluster.DiskSizeGB, cluster.PoolMode = cmp.Or(cluster.MajorVersion, "16"), cmp.Or(cluster.DiskSizeGB, leastGB), cmp.Or(cluster.PoolMode, "session")
	cluster.CreatedAt = cmp.Or(cluster.CreatedAt, s.Now())
	if len(cluster.Databases) == 0 {
		cluster.Databases = map[string]Extensions{"fly-db": {}}
	}
	if len(cluster.Users) == 0 {
		cluster.Users = map[string]User{"fly-user": {Role: "schema_admin", Password: newPassword()}}
	}
	s.clusters = append(s.clusters, &cluster)
	return &cluster
}

// launch adds a cluster, which becomes ready with a first backup unless its status is changed meanwhile.
func (s *Service) launch(wanted Cluster) (Reply, error) {
	if !s.Quirks.NamesRepeat && slices.ContainsFunc(s.Live(), func(other Cluster) bool { return other.Org == wanted.Org && other.Name == wanted.Name }) {
		return refuse(http.StatusUnprocessableEntity, "name has already been taken")
	}
	wanted.Status, wanted.lacksEndpoints = "creating", s.Quirks.ReadyBeforeHost
	cluster := s.add(wanted)
	s.advance(cluster, 1, "creating", "initializing")
	s.advance(cluster, 3, "initializing", "ready")
	s.After(3, func() { s.backUp(cluster, "full") })
	s.After(5, func() { cluster.lacksEndpoints = false })
	return cluster.reply(http.StatusCreated)
}

func (s *Service) advance(cluster *Cluster, bootTimes float64, from, to string) {
	s.After(bootTimes, func() {
		if cluster.Status == from {
			cluster.Status = to
		}
	})
}

// Create creates a cluster in an organization.
func (s *Service) Create(org string, body []byte) (Reply, error) {
	request, err := decode[struct {
		Name, Region, Plan string
		DiskSizeGB         int    `json:"disk_size_gb"`
		MajorVersion       string `json:"pg_major_version"`
		PostGISEnabled     bool   `json:"postgis_enabled"`
		PoolMode           string `json:"pool_mode"`
	}](body)
	plan := slices.IndexFunc(plans, func(name string) bool { return strings.EqualFold(name, request.Plan) })
	leastGB, mostGB := diskLimits(request.Plan)
	switch {
	case err != nil:
		return Reply{}, err
	case !slices.Contains(Regions, request.Region):
		return refuse(http.StatusUnprocessableEntity, "region is not available for Managed Postgres")
	case plan < 0:
		return refuse(http.StatusUnprocessableEntity, "plan is invalid")
	case request.DiskSizeGB != 0 && (request.DiskSizeGB < leastGB || request.DiskSizeGB > mostGB):
		return refuse(http.StatusUnprocessableEntity, "disk_size_gb must be between %d and %d", leastGB, mostGB)
	case !slices.Contains([]string{"", "16", "17"}, request.MajorVersion):
		return refuse(http.StatusUnprocessableEntity, "pg_major_version is invalid")
	case !slices.Contains([]string{"", "session", "transaction"}, request.PoolMode):
		return refuse(http.StatusUnprocessableEntity, "pool_mode is invalid")
	}
	return s.launch(Cluster{
		Org: org, Name: cmp.Or(request.Name, "cluster-"+newID()), Region: request.Region, Plan: plans[plan], DiskSizeGB: request.DiskSizeGB,
		MajorVersion: request.MajorVersion, PostGISEnabled: request.PostGISEnabled, PoolMode: request.PoolMode,
	})
}

// List lists an organization's clusters.
func (s *Service) List(org string, includeDeleted bool) (Reply, error) {
	summaries := []summaryJSON{}
	for _, cluster := range s.clusters {
		if cluster.Org == org && (includeDeleted || cluster.Status != "deleted") {
			summaries = append(summaries, cluster.summary())
		}
	}
	return data(http.StatusOK, summaries)
}

// Get reads a cluster.
func (*Service) Get(call Call) (Reply, error) { return call.Cluster.reply(http.StatusOK) }

func (c *Cluster) requireLive() (err error) {
	if c.Status == "deleting" {
		_, err = refuse(http.StatusGone, "This cluster is being deleted")
	} else if c.isGone() {
		_, err = refuse(http.StatusGone, "This cluster has been deleted")
	}
	return err
}

// Delete begins to delete a cluster, whatever is attached to it.
func (s *Service) Delete(call Call) (Reply, error) {
	if err := call.Cluster.requireLive(); err != nil {
		return Reply{}, err
	}
	call.Cluster.Status = "deleting"
	s.advance(call.Cluster, 2, "deleting", "deleted")
	return Reply{Status: http.StatusAccepted}, nil
}

// Attach records that an app uses a cluster. It sets no secret.
func (s *Service) Attach(call Call) (Reply, error) {
	if err := call.Cluster.requireLive(); err != nil {
		return Reply{}, err
	}
	status := http.StatusOK
	if !slices.Contains(call.Cluster.Apps, call.Name) {
		call.Cluster.Apps, status = append(call.Cluster.Apps, call.Name), http.StatusCreated
	}
	return data(status, map[string]string{"postgres_cluster_id": call.Cluster.ID, "app_name": call.Name, "attached_at": s.Now().UTC().Format(time.RFC3339)})
}

// Detach removes the record of an app.
func (*Service) Detach(call Call) (Reply, error) {
	if err := call.Cluster.requireLive(); err != nil {
		return Reply{}, err
	}
	i := slices.Index(call.Cluster.Apps, call.Name)
	if i < 0 {
		return refuse(http.StatusNotFound, "Attachment not found")
	}
	call.Cluster.Apps = slices.Delete(call.Cluster.Apps, i, i+1)
	return Reply{Status: http.StatusNoContent}, nil
}

// ForgetApp removes the records of an app that is deleted.
func (s *Service) ForgetApp(name string) {
	for _, cluster := range s.clusters {
		cluster.Apps = slices.DeleteFunc(cluster.Apps, func(app string) bool { return app == name })
	}
}
