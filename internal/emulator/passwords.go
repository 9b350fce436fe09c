package emulator

import (
	"net/url"
	"slices"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator/addons"
)

// PasswordWorks reports whether a secret would open what it is for: a URL of a
// Postgres database or of a Redis database, or a bucket's secret key.
func (s *Server) PasswordWorks(secret string) bool {
	isOpened := func(addOn AddOn) bool {
		return addOn.Type == addons.Redis && addOn.URL() == secret || addOn.Type == addons.Tigris && addOn.Secret == secret
	}
	if slices.ContainsFunc(s.AddOns(), isOpened) {
		return true
	}
	parsed, err := url.Parse(secret)
	if err != nil || parsed.Scheme != "postgresql" {
		return false
	}
	password, _ := parsed.User.Password()
	return slices.ContainsFunc(s.Clusters(), func(cluster Cluster) bool {
		user, hasUser := cluster.Users[parsed.User.Username()]
		_, hasDatabase := cluster.Databases[strings.TrimPrefix(parsed.Path, "/")]
		return strings.Contains(parsed.Host, "."+cluster.ID+".") && hasUser && user.Password == password && hasDatabase
	})
}
