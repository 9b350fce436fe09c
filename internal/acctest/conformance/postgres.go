package conformance

import (
	"net/http"

	"github.com/getkin/kin-openapi/openapi3"
)

// postgresEndpoints describes the routes of Managed Postgres, which are in a later revision of Fly's description.
func postgresEndpoints() []endpoint {
	text, flag := openapi3.NewStringSchema, openapi3.NewBoolSchema
	object := func(fields map[string]*openapi3.Schema, required ...string) *openapi3.Schema {
		return closedObject(fields).WithRequired(required)
	}
	type fields = map[string]*openapi3.Schema
	const (
		cluster    = "/v1/postgres/{id}"
		user       = cluster + "/users/{user}"
		extensions = cluster + "/databases/{database}/extensions"
	)
	endpoints := []endpoint{
		describe(http.MethodPost, "/v1/postgres", object(fields{
			"org_slug": text(), "region": text(), "plan": text(), "name": text(), "disk_size_gb": openapi3.NewIntegerSchema(),
			"pg_major_version": text(), "postgis_enabled": flag(), "pool_mode": text().WithEnum("session", "transaction"),
		}, "org_slug", "region", "plan")),
		describe(http.MethodGet, "/v1/postgres", nil,
			openapi3.NewQueryParameter("org_slug").WithSchema(text()).WithRequired(true), openapi3.NewQueryParameter("include_deleted").WithSchema(flag())),
		describe(http.MethodPost, cluster+"/fork", object(fields{"name": text()})),
		describe(http.MethodPost, cluster+"/restore", object(fields{"name": text(), "backup_id": text(), "pitr_time": text()})),
		describe(http.MethodPost, cluster+"/attachments", closedObject(fields{"app_name": text()})),
		describe(http.MethodPost, cluster+"/databases", closedObject(fields{"name": text()})),
		describe(http.MethodPost, cluster+"/users", closedObject(fields{"username": text(), "role": text()})),
		describe(http.MethodPatch, user, closedObject(fields{"role": text()})),
		describe(http.MethodPost, user+"/rotate_password", object(fields{"kill_sessions": flag()})),
		describe(http.MethodPost, extensions, object(fields{"name": text(), "schema": text(), "create_schema": flag()}, "name")),
		describe(http.MethodDelete, extensions+"/{name}", nil, openapi3.NewQueryParameter("force").WithSchema(flag())),
	}
	for _, path := range []string{cluster, cluster + "/backups", cluster + "/databases", cluster + "/users", user + "/credentials", extensions} {
		endpoints = append(endpoints, describe(http.MethodGet, path, nil))
	}
	for _, path := range []string{cluster, cluster + "/attachments/{app}", cluster + "/databases/{database}", user} {
		endpoints = append(endpoints, describe(http.MethodDelete, path, nil))
	}
	return endpoints
}
