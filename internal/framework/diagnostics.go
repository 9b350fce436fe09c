// Package framework holds the terraform-plugin-framework helpers that the services share:
// timeouts, private state, diagnostics and value conversions.
package framework

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

// ErrConfigUnknown is the error of every call while the provider block depends
// on something that has not been applied yet.
var ErrConfigUnknown = errors.New("the provider block has an argument that is not known until apply")

// Advisor returns what to try after an error that is particular to one kind of object,
// or "". Its methods add the advice that holds for every kind. A nil Advisor returns only that.
type Advisor func(error) string

// Failed is Advisor.Failed with no advice for a particular kind of object.
func Failed(diags *diag.Diagnostics, action string, err error, notes ...string) bool {
	return Advisor(nil).Failed(diags, action, err, notes...)
}

// Explain is Advisor.Explain with no advice for a particular kind of object.
func Explain(err error, notes ...string) string { return Advisor(nil).Explain(err, notes...) }

// Failed adds a diagnostic for err, and reports whether there was an error. action completes "Cannot ...".
func (a Advisor) Failed(diags *diag.Diagnostics, action string, err error, notes ...string) bool {
	if err != nil {
		diags.AddError("Cannot "+action, a.Explain(err, notes...))
	}
	return err != nil
}

// Explain returns the error as a sentence, then what to try, then the notes.
func (a Advisor) Explain(err error, notes ...string) string {
	advice := tokenAdvice(err)
	if advice == "" && a != nil {
		advice = a(err)
	}
	paragraphs := []string{sentence(err.Error())}
	if advice = cmp.Or(advice, generalAdvice(err)); advice != "" {
		paragraphs = append(paragraphs, advice)
	}
	return strings.Join(append(paragraphs, notes...), "\n\n")
}

// CreateNotes returns the notes for a failed create. For an object that exists already, that is the block that imports it.
func CreateNotes(typeName string, err error) []string {
	if exists, ok := errors.AsType[*fly.ExistsError](err); ok {
		return []string{"If it is the one that you mean, as after a run that was killed, import it with this resource's address:\n\n" + ImportBlock(typeName, exists.ImportID),
			"If it is the one that this apply replaces, create_before_destroy needs a new name for the new one. If the resource is tainted, `terraform untaint` keeps it. " +
				"Otherwise apply once without create_before_destroy, here and in whatever depends on this resource."}
	}
	if unproved, ok := errors.AsType[*retry.UnprovedError](err); ok {
		var notes []string
		for _, candidate := range unproved.Candidates {
			block := ImportBlock(typeName, candidate.ImportID)
			notes = append(notes, "If nobody else made "+candidate.What+", import it with this resource's address:\n\n"+block)
		}
		return append(notes, "Nothing was put in state, so that a destroy cannot delete what is somebody else's. "+
			"Settle this before the next apply, which otherwise asks Fly for another.")
	}
	if errors.Is(err, retry.ErrOutcomeUnknown) {
		return []string{"Before the next apply, look for it with flyctl, and import it if it is there."}
	}
	return nil
}

// ImportBlock returns the block that imports an object, for a diagnostic.
func ImportBlock(typeName, id string) string {
	return fmt.Sprintf("  import {\n    to = %s.NAME\n    id = %q\n  }", typeName, id)
}

// ReadFailed handles the error of a refresh, and reports whether there was one.
// Only proof that the object is gone removes it from state.
func (a Advisor) ReadFailed(ctx context.Context, resp *resource.ReadResponse, what string, err error) bool {
	switch {
	case errors.Is(err, fly.ErrGone):
		resp.State.RemoveResource(ctx)
		forgetPrivate(ctx, resp)
	case errors.Is(err, ErrConfigUnknown):
		resp.Diagnostics.AddWarning("Fly resources were not refreshed", sentence(err.Error())+" The plan uses the last known state.")
	default:
		a.Failed(&resp.Diagnostics, "read "+what, err, "It stays in state as it was.")
	}
	return err != nil
}

func sentence(text string) string {
	if text == "" {
		return text
	}
	// An identifier such as fly_api_token keeps its case.
	if first, _, _ := strings.Cut(text, " "); !strings.ContainsAny(strings.TrimSuffix(first, "."), "_:.") && text[0] >= 'a' && text[0] <= 'z' {
		text = strings.ToUpper(text[:1]) + text[1:]
	}
	if lastLine := text[strings.LastIndex(text, "\n")+1:]; strings.HasPrefix(lastLine, "  ") && strings.HasSuffix(lastLine, "}") {
		return text // It ends in a line to copy into the configuration.
	}
	return strings.TrimSuffix(text, ".") + "."
}

// Warn adds a warning, unless detail is empty.
func Warn(diags *diag.Diagnostics, summary, detail string) {
	if detail != "" {
		diags.AddWarning(summary, detail)
	}
}
