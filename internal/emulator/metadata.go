package emulator

import "net/http"

// metadata returns a copy of the machine's metadata that is never nil.
func (m *machine) metadata() map[string]string { return copyMap(m.shown().config.Metadata) }

func (s *Server) getMetadata(c *call) (reply, error) {
	return jsonReply(http.StatusOK, c.machine.metadata()), nil
}

func (s *Server) setMetadata(c *call) (reply, error) {
	body, err := decodeBody[struct {
		Value string `json:"value"`
	}](c)
	if err != nil {
		return reply{}, err
	}
	metadata := c.machine.metadata()
	metadata[c.params.name] = body.Value
	return s.replaceMetadata(c.machine, metadata), nil
}

func (s *Server) deleteMetadata(c *call) (reply, error) {
	metadata := c.machine.metadata()
	delete(metadata, c.params.name)
	return s.replaceMetadata(c.machine, metadata), nil
}

// replaceMetadata writes to the version that the API shows, so a write during a failing update
// is lost with that update.
func (s *Server) replaceMetadata(m *machine, metadata map[string]string) reply {
	config := m.shown().config
	config.Metadata = metadata
	config.render()
	if s.quirks.MetadataResetsChecks && m.shownState() == stateStarted {
		s.resetChecks(m)
	}
	s.recordChange(m)
	return reply{status: http.StatusNoContent}
}
