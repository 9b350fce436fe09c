package acctest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

func liveVariables() map[string]string {
	return map[string]string{
		"FLY_API_TOKEN":        cmp.Or(os.Getenv("FLY_API_TOKEN"), os.Getenv("FLY_ACCESS_TOKEN")),
		"FLY_ORG":              cmp.Or(os.Getenv("FLY_ORG"), fly.PersonalOrg),
		"FLY_HTTP_ENDPOINT":    os.Getenv("FLY_HTTP_ENDPOINT"),
		"FLY_GRAPHQL_ENDPOINT": os.Getenv("FLY_GRAPHQL_ENDPOINT"),
	}
}

// Sweep deletes the apps that tests have left in the organization, with everything in them.
func Sweep(variables map[string]string) (swept []string, err error) {
	status, reply, err := sendLive(variables, http.MethodGet, "/apps?org_slug="+url.QueryEscape(variables["FLY_ORG"]), "")
	var list struct {
		Apps []struct {
			Name string `json:"name"`
		} `json:"apps"`
	}
	if err != nil || status != http.StatusOK || json.Unmarshal(reply, &list) != nil {
		return nil, errors.Join(fmt.Errorf("listing apps: HTTP %d %s", status, reply), err)
	}
	for _, app := range list.Apps {
		if !strings.HasPrefix(app.Name, appPrefix) {
			continue
		}
		status, reply, deleteErr := sendLive(variables, http.MethodDelete, "/apps/"+app.Name+"?force=true", "")
		if deleteErr != nil || status/100 != 2 && status != http.StatusNotFound {
			err = errors.Join(err, fmt.Errorf("deleting %s: HTTP %d %s", app.Name, status, reply), deleteErr)
		} else {
			swept = append(swept, app.Name)
		}
	}
	return swept, err
}
