package emulator

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator/gql"
)

// usualRoom is how many more machines fit into an organization that has no limit.
const usualRoom = 1000

// SetMachineLimit sets how many machines each organization may have, in any state but destroyed. 0 sets no limit.
func (s *Server) SetMachineLimit(machines int) {
	s.lock()
	defer s.unlock()
	s.machineLimit = machines
}

// roomIn returns how many more machines an organization may create.
func (s *Server) roomIn(org *organization) int {
	if s.machineLimit <= 0 {
		return usualRoom
	}
	room := s.machineLimit
	for _, a := range s.appsOf(org) {
		room -= len(a.liveMachines())
	}
	return max(room, 0)
}

func (s *Server) checkMachineLimit(org *organization) error {
	if s.roomIn(org) == 0 {
		return newAPIError(http.StatusUnprocessableEntity, "Your organization has reached its machine limit")
	}
	return nil
}

// canPerformBlueGreen tells whether a second set of an app's machines would fit into its organization.
func (r resolvers) canPerformBlueGreen(args struct{ Name string }) (gql.Value, error) {
	a, err := r.visibleApp(args.Name)
	if err != nil {
		return nil, err
	}
	return gql.Is(r.s.roomIn(a.org) >= len(a.liveMachines()))(nil)
}

type placementJSON struct {
	Region      string
	Count       int
	Concurrency int
}

// simulatePlacement tells where some machines would fit, and reserves nothing. It leaves out full regions.
// The machines all go to the first region that has room. With no count, it gives the room in each region.
func (s *Server) simulatePlacement(c *call) (reply, error) {
	body, err := decodeBody[struct {
		OrgSlug string `json:"org_slug"`
		Region  string `json:"region"`
		Count   uint16 `json:"count"`
		Compute *guest `json:"compute"`
	}](c)
	if err != nil {
		return reply{}, err
	}
	org, orgErr := s.authorizeOrganization(c, body.OrgSlug)
	codes, regionErr := candidateRegions(body.Region)
	if err := cmp.Or(orgErr, regionErr, body.Compute.validate()); err != nil {
		return reply{}, err
	}
	room := s.roomIn(org)
	count := min(cmp.Or(int(body.Count), room), room)
	placements := []placementJSON{}
	for i, code := range codes {
		if count == 0 || s.fullRegions[code] || slices.Contains(codes[:i], code) {
			continue
		}
		placements = append(placements, placementJSON{code, count, count})
		if body.Count > 0 {
			break
		}
	}
	return jsonReply(http.StatusOK, struct{ Regions []placementJSON }{placements}), nil
}
