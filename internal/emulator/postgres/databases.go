package postgres

import (
	"cmp"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

var (
	objectName    = regexp.MustCompile(`^[a-zA-Z0-9]([\w-]{0,61}[a-zA-Z0-9])?$`)
	reservedNames = []string{"postgres", "template0", "template1"}

	systemExtensions = []string{"pg_stat_monitor", "pgaudit", "plpgsql"}
	otherExtensions  = []string{"citext", "hstore", "pg_trgm", "pgcrypto", "postgis", "postgis_topology", "uuid-ossp", "vector"}
)

// RequireAdmin returns the error of a call about something inside a cluster that cannot answer it now.
func (c *Cluster) RequireAdmin() error {
	err := c.requireLive()
	if err == nil && (c.Status != "ready" || c.AdminDown) {
		_, err = refuse(http.StatusServiceUnavailable, "The cluster's admin service is unavailable")
	}
	return err
}

func isUsableName(name string) bool {
	return objectName.MatchString(name) && !slices.Contains(reservedNames, name)
}

// ListDatabases lists a cluster's databases.
func (*Service) ListDatabases(call Call) (Reply, error) {
	databases := []named{}
	for _, name := range slices.Sorted(maps.Keys(call.Cluster.Databases)) {
		databases = append(databases, named{name})
	}
	return data(http.StatusOK, databases)
}

// CreateDatabase creates a database.
func (s *Service) CreateDatabase(call Call) (Reply, error) {
	request, err := decode[named](call.Body)
	_, exists := call.Cluster.Databases[request.Name]
	switch {
	case err != nil || request.Name == "":
		return refuse(http.StatusUnprocessableEntity, "name is required")
	case !isUsableName(request.Name):
		return refuse(http.StatusBadRequest, "The database name is reserved or malformed")
	case exists && !s.Quirks.DuplicateDatabaseAccepted:
		return refuse(http.StatusBadRequest, "Database already exists")
	case !exists:
		call.Cluster.Databases[request.Name] = Extensions{}
	}
	return data(http.StatusCreated, request)
}

// DeleteDatabase drops a database.
func (*Service) DeleteDatabase(call Call) (Reply, error) {
	if _, exists := call.Cluster.Databases[call.Database]; !exists {
		return refuse(http.StatusNotFound, "Database not found")
	}
	delete(call.Cluster.Databases, call.Database)
	return data(http.StatusOK, named{call.Database})
}

func (c Call) extensions() (Extensions, error) {
	installed, exists := c.Cluster.Databases[c.Database]
	if !exists {
		_, err := refuse(http.StatusBadRequest, "database %q does not exist", c.Database)
		return nil, err
	}
	return installed, nil
}

type extensionJSON struct {
	Name           string            `json:"name"`
	DefaultVersion string            `json:"default_version"`
	System         bool              `json:"system"`
	Installed      map[string]string `json:"installed"`
}

// ListExtensions lists every extension that a database has or could have.
func (*Service) ListExtensions(call Call) (Reply, error) {
	installed, err := call.extensions()
	if err != nil {
		return Reply{}, err
	}
	var all []extensionJSON
	for _, name := range slices.Concat(systemExtensions, otherExtensions) {
		entry := extensionJSON{Name: name, DefaultVersion: "1.0", System: slices.Contains(systemExtensions, name)}
		if extension, has := installed[name]; has || entry.System {
			entry.Installed = map[string]string{"version": entry.DefaultVersion, "schema": cmp.Or(extension.Schema, "pg_catalog")}
		}
		all = append(all, entry)
	}
	return data(http.StatusOK, all)
}

// CreateExtension installs an extension. No schema but public exists unless the call creates it.
func (*Service) CreateExtension(call Call) (Reply, error) {
	request, err := decode[struct {
		Name, Schema string
		CreateSchema bool `json:"create_schema"`
	}](call.Body)
	installed, databaseErr := call.extensions()
	present, has := installed[request.Name]
	switch schema := cmp.Or(request.Schema, "public"); {
	case cmp.Or(err, databaseErr) != nil:
		return Reply{}, cmp.Or(err, databaseErr)
	case has || slices.Contains(systemExtensions, request.Name):
		return refuse(http.StatusConflict, "Extension %s is already installed in schema %s", request.Name, cmp.Or(present.Schema, "pg_catalog"))
	case !slices.Contains(otherExtensions, request.Name):
		return refuse(http.StatusUnprocessableEntity, "Extension %s is unknown or unsupported", request.Name)
	case strings.HasPrefix(request.Name, "postgis") && !call.Cluster.PostGISEnabled:
		return refuse(http.StatusConflict, "PostGIS is not enabled on this cluster")
	case schema != "public" && !request.CreateSchema:
		return refuse(http.StatusUnprocessableEntity, "schema %q does not exist", schema)
	default:
		installed[request.Name] = Extension{Schema: schema}
		return Reply{Status: http.StatusNoContent}, nil
	}
}

// DeleteExtension removes an extension.
func (s *Service) DeleteExtension(call Call) (Reply, error) {
	installed, err := call.extensions()
	switch extension, has := installed[call.Name]; {
	case err != nil:
		return Reply{}, err
	case slices.Contains(systemExtensions, call.Name):
		return refuse(http.StatusBadRequest, "System extensions cannot be disabled")
	case !has && s.Quirks.AbsentExtensionRefused:
		return refuse(http.StatusBadRequest, "extension %q does not exist", call.Name)
	case extension.InUse && !call.Force:
		return refuse(http.StatusBadRequest, "cannot drop extension %s because other objects depend on it", call.Name)
	}
	delete(installed, call.Name)
	return Reply{Status: http.StatusNoContent}, nil
}
