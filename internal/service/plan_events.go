package service

import (
	"fmt"
	"strings"
	"sync"

	"github.com/hashicorp/terraform-plugin-framework/diag"
)

// Event is something that the plan of one resource does, and that the plan of another may not allow.
// Whichever of the two comes later gets the error, so the run fails in any order and at any -parallelism.
type Event string

// NewEvent returns the event of a kind, about the object that the other parts name.
func NewEvent(kind string, parts ...string) Event {
	return Event(kind + "\x00" + strings.Join(parts, "\x00"))
}

// AppDeleted is the event of a plan that destroys an app, or replaces it with one of another name.
func AppDeleted(app string) Event { return NewEvent("app deleted", app) }

// AppInTheWay is the event of a plan that creates or replaces an app that exists and is not empty, which the apply will refuse.
func AppInTheWay(app string) Event { return NewEvent("app in the way", app) }

// VolumeLeft is the event of a plan that replaces a machine with one whose volume is not known yet.
func VolumeLeft(machineID string) Event { return NewEvent("volume left", machineID) }

// VolumeHandedOver is the event of a plan in which a new machine is to find, by its name alone, the volume that another leaves.
func VolumeHandedOver(app, name string) Event { return NewEvent("volume handed over", app, name) }

type eventRecord struct {
	mu          sync.Mutex
	isAnnounced bool
	// refusals are the errors of the plans that have forbidden the event, and that it had not been announced to.
	refusals diag.Diagnostics
}

// BeginApply turns events off. During an apply Terraform plans each change again, but not as the user saw it:
// a replacement then looks like a create, and with create_before_destroy like the destroy of another resource too.
func (p *Plans) BeginApply() { p.isApplying.Store(true) }

// Announce says that the plan does something. It adds the errors of the plans that have forbidden that.
func (p *Plans) Announce(event Event, diags *diag.Diagnostics) {
	if p.isApplying.Load() {
		return
	}
	record := p.events.Get(string(event))
	record.mu.Lock()
	defer record.mu.Unlock()
	record.isAnnounced = true
	diags.Append(record.refusals...)
	record.refusals = nil
}

// Forbid makes the run fail with an error if any of its plans announces an event, earlier or later.
func (p *Plans) Forbid(event Event, refusal diag.Diagnostic, diags *diag.Diagnostics) {
	if p.isApplying.Load() {
		return
	}
	record := p.events.Get(string(event))
	record.mu.Lock()
	defer record.mu.Unlock()
	if record.isAnnounced {
		diags.Append(refusal)
	} else {
		record.refusals.Append(refusal)
	}
}

func (p *Plans) isAnnounced(event Event) bool {
	record := p.events.Get(string(event))
	record.mu.Lock()
	defer record.mu.Unlock()
	return record.isAnnounced
}

// ForbidParentDeleted forbids the deletion of what a protected object is in. parent is a noun, and what describes the object.
func (p *Plans) ForbidParentDeleted(deleted Event, parent, what string, diags *diag.Diagnostics) {
	p.Forbid(deleted, diag.NewErrorDiagnostic("Cannot destroy "+what, fmt.Sprintf(
		"It has deletion_protection, and Fly would delete it with its %s, which the plan deletes. "+
			"To lose its data, first apply deletion_protection = false by itself.", parent)), diags)
}

// ForbidVolumeHandover is for the plan of a new volume, which a machine that mounts by name could take in place of its predecessor's.
func (p *Plans) ForbidVolumeHandover(app, name string, diags *diag.Diagnostics) {
	p.Forbid(VolumeHandedOver(app, name), AmbiguousHandover(name), diags)
}

// AmbiguousHandover returns the error of a plan in which a new machine could mount a volume other than its predecessor's.
func AmbiguousHandover(volumeName string) diag.Diagnostic {
	return diag.NewErrorDiagnostic("A new machine could mount another machine's volume", fmt.Sprintf(
		"The plan creates machines that mount the volume %q by name, and either several volumes of that name would be free "+
			"for one that replaces another, or too few. Mount each volume by its ID, as in volume = fly_volume.NAME.id; "+
			"for the volume that a machine has now, that restarts nothing. Or replace one machine at a time, with -target. "+
			"A machine that keeps its name also keeps its volume.", volumeName))
}
