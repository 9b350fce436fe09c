package emulator

import (
	"net/http"
	"time"
)

type orgMachineJSON struct {
	machineJSON
	AppName string `json:"app_name"`
}

type orgVolumeJSON struct {
	volumeJSON
	AppName string `json:"app_name"`
}

func (s *Server) listOrgMachines(c *call) (reply, error) {
	org, err := s.authorizeOrganization(c, c.params.org)
	if err != nil {
		return reply{}, err
	}
	var since time.Time
	if text := c.Query.Get("updated_after"); text != "" {
		if since, err = time.Parse(time.RFC3339, text); err != nil {
			return reply{}, invalid("updated_after must be an RFC 3339 time")
		}
	}
	var machines []*machine
	for _, a := range s.appsOf(org) {
		machines = append(machines, filter(a.machines, func(m *machine) bool {
			return m.matches(c) && m.updatedAt.After(since)
		})...)
	}
	sortByCreation(machines)
	page, next, err := pageOf(s, c, machines, 0)
	if err != nil {
		return reply{}, err
	}
	return jsonReply(http.StatusOK, struct {
		Machines   []orgMachineJSON `json:"machines"`
		NextCursor string           `json:"next_cursor,omitempty"`
	}{convert(page, func(m *machine) orgMachineJSON { return orgMachineJSON{s.machineToJSON(m), m.app.name} }), next}), nil
}

func (s *Server) listOrgVolumes(c *call) (reply, error) {
	org, err := s.authorizeOrganization(c, c.params.org)
	if err != nil {
		return reply{}, err
	}
	var volumes []*volume
	for _, a := range s.appsOf(org) {
		volumes = append(volumes, filter(a.volumes, func(v *volume) bool {
			return (v.live() || c.boolParam("include_deleted")) && c.matchesFilter("region", v.region) && c.matchesFilter("state", v.state)
		})...)
	}
	sortByCreation(volumes)
	page, next, err := pageOf(s, c, volumes, 0)
	if err != nil {
		return reply{}, err
	}
	return jsonReply(http.StatusOK, struct {
		Volumes    []orgVolumeJSON `json:"volumes"`
		NextCursor string          `json:"next_cursor,omitempty"`
	}{convert(page, func(v *volume) orgVolumeJSON { return orgVolumeJSON{v.toJSON(), v.app.name} }), next}), nil
}
