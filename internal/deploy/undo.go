package deploy

import (
	"encoding/json"
	"maps"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/deploy/plan"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/lifecycle/machine"
)

// undoNote is the value of machine.UndoKey. It is written with the change that it describes, so a
// kill cannot come between them. Users' machines carry it, so its keys never change. See plan.Undo.
type undoNote struct {
	Since string `json:"since"`
	// Added is the machine's name, if the apply created it. A clone has the same note, and another name.
	Added        string `json:"added,omitempty"`
	KeepsApplied bool   `json:"keeps_applied,omitempty"`
	// Fields holds, for each field, the JSON merge patch that gives it back its former value.
	Fields map[fly.Field]json.RawMessage `json:"fields,omitempty"`
	Sizes  map[string]plan.Size          `json:"sizes,omitempty"`
}

func readUndoNote(live fly.Machine) (note undoNote, exists bool) {
	return note, json.Unmarshal([]byte(live.Metadata(machine.UndoKey)), &note) == nil
}

// pendingUndoNote returns a machine's note if it is that of an unfinished apply, and otherwise a new one.
func pendingUndoNote(live fly.Machine, generation string) undoNote {
	if note, exists := readUndoNote(live); exists && note.Since == generation {
		return note
	}
	return undoNote{Since: generation}
}

func (n undoNote) String() string {
	text, _ := json.Marshal(n) // It holds only what came from JSON.
	return string(text)
}

func describeUndo(live fly.Machine) *plan.Undo {
	note, exists := readUndoNote(live)
	if !exists {
		return nil
	}
	undo := &plan.Undo{Since: note.Since, IsAdded: note.Added == live.Name, KeepsApplied: note.KeepsApplied, Sizes: note.Sizes}
	undo.Fields = slices.Sorted(maps.Keys(note.Fields))
	if len(undo.Fields) > 0 {
		undone := note.undo(live.Config, undo.Fields)
		undo.MovesHosts = undone.Guest().HostDedicationID != live.Config.Guest().HostDedicationID
	}
	return undo
}

// undo returns a config with the former values of some fields, and drops those from the note.
func (n *undoNote) undo(config fly.Config, fields []fly.Field) fly.Config {
	for _, field := range fields {
		var undone fly.Config
		text, err := jsonpatch.MergePatch(toJSON(config), n.Fields[field])
		// A patch that somebody has damaged undoes nothing.
		if err == nil && json.Unmarshal(text, &undone) == nil && undone != nil {
			config = undone
		}
		delete(n.Fields, field)
	}
	return config
}

// remember notes how to take back the write of one field.
func (n *undoNote) remember(field fly.Field, before, after fly.Config) {
	before = before.Clone()
	// A patch that removed a whole object would take along what other fields have put there.
	for _, shared := range []string{"init", "metadata", "guest", "env"} {
		if before[shared] == nil && after[shared] != nil {
			before.JSON().Set(fly.Object{}, shared)
		}
	}
	patch, err := jsonpatch.CreateMergePatch(toJSON(after), toJSON(before))
	if err != nil || before.Equal(after) {
		return
	}
	if n.Fields == nil {
		n.Fields = map[fly.Field]json.RawMessage{}
	}
	n.Fields[field] = patch
}

func toJSON(config fly.Config) []byte {
	text, _ := json.Marshal(config) // It came from JSON.
	return text
}
