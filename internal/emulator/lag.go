package emulator

import "net/http"

// A laggingRead is a reply that reads of a machine repeat, whatever becomes of the machine.
type laggingRead struct {
	body  []byte
	reads int
}

// LagReads makes some reads of a machine show it as it is now, as Fly's reads may lag behind a write.
// Lists and waits are not affected.
func (s *Server) LagReads(app, id string, reads int) error {
	return s.withMachine(app, id, func(m *machine) error {
		m.lagging = laggingRead{encode(s.machineToJSON(m)), reads}
		return nil
	})
}

// takeLaggingRead returns the reply to a read, if that read is to lag.
func (m *machine) takeLaggingRead() (reply, bool) {
	if m.lagging.reads <= 0 {
		return reply{}, false
	}
	m.lagging.reads--
	return textReply(http.StatusOK, "application/json", string(m.lagging.body)), true
}

// EmptyMachineLists makes the next lists of an app's machines wrongly empty, as Fly's have been.
func (s *Server) EmptyMachineLists(appName string, lists int) {
	s.lock()
	defer s.unlock()
	if a := s.apps[appName]; a != nil {
		a.emptyLists = lists
	}
}
