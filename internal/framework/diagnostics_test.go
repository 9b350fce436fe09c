package framework_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/acctest/fake"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
	"github.com/terraformproviderfly/terraform-provider-fly/internal/retry"
)

const ownAdvice = "This is the advice for one kind of object."

var advisor framework.Advisor = func(error) string { return ownAdvice }

func TestExplainGivesTheErrorThenAdviceThenNotes(t *testing.T) {
	err := errors.New("the disk is full")
	var silent framework.Advisor = func(error) string { return "" }
	for name, test := range map[string]struct{ got, want string }{
		"with advice":              {advisor.Explain(err, "One.", "Two."), "The disk is full.\n\n" + ownAdvice + "\n\nOne.\n\nTwo."},
		"without advice":           {silent.Explain(err, "One."), "The disk is full.\n\nOne."},
		"without an advisor":       {framework.Explain(err), "The disk is full."},
		"an identifier's case":     {framework.Explain(errors.New("fly_api_token is empty")), "fly_api_token is empty."},
		"an advisor that has none": {silent.Explain(fake.ErrUnavailable), framework.Explain(fake.ErrUnavailable)},
	} {
		if test.got != test.want {
			t.Errorf("%s: got %q, want %q", name, test.got, test.want)
		}
	}
}

func TestAdvisorOutranksGeneralAdviceButNotTokenAdvice(t *testing.T) {
	for name, test := range map[string]struct {
		err        error
		has        string
		aboutToken bool
	}{
		"an invalid token":          {err: fake.ErrUnauthenticated, has: "FLY_API_TOKEN", aboutToken: true},
		"a forbidden write":         {err: fake.ErrForbidden, has: "read-only", aboutToken: true},
		"an unknown organization":   {err: fly.ErrUnknownOrg, has: "fly orgs list", aboutToken: true},
		"an unknown app":            {err: fake.Status(http.StatusNotFound, "app not found"), has: "fly_app.NAME.name"},
		"a rate limit":              {err: fake.Status(http.StatusTooManyRequests, "slow down"), has: "timeouts"},
		"an outage":                 {err: fake.ErrUnavailable, has: "status.flyio.net"},
		"a wait in an outage":       {err: &retry.WaitError{Outage: true, Cause: context.DeadlineExceeded}, has: "status.flyio.net"},
		"a wait that timed out":     {err: &retry.WaitError{Cause: context.DeadlineExceeded}, has: "timeouts"},
		"a proxy's 404":             {err: &fly.APIError{Status: http.StatusNotFound, Message: "app not found"}, has: "fly_http_endpoint"},
		"an unknown provider block": {err: framework.ErrConfigUnknown, has: "-target"},
	} {
		if got := framework.Explain(test.err); !strings.Contains(got, test.has) {
			t.Errorf("%s: want %q in %q", name, test.has, got)
		}
		got := advisor.Explain(test.err)
		if strings.Contains(got, test.has) != test.aboutToken || strings.Contains(got, ownAdvice) == test.aboutToken {
			t.Errorf("%s: with an advisor, the wrong advice won: %q", name, got)
		}
	}
}

func TestForbiddenReadIsNotBlamedOnAReadOnlyToken(t *testing.T) {
	got := framework.Explain(&fly.APIError{Call: "GET /v1/apps/shop", Status: http.StatusForbidden, Message: "forbidden", FromFly: true})
	if strings.Contains(got, "read-only") || !strings.Contains(got, "fly tokens create org") {
		t.Errorf("got %q", got)
	}
}

func TestFailedAddsADiagnosticOnlyForAnError(t *testing.T) {
	var diags diag.Diagnostics
	if advisor.Failed(&diags, "create it", nil) || len(diags) > 0 {
		t.Fatalf("a nil error counts as a failure: %v", diags)
	}
	want := diag.Diagnostics{diag.NewErrorDiagnostic("Cannot create it", advisor.Explain(fake.ErrRefused, "A note."))}
	if !advisor.Failed(&diags, "create it", fake.ErrRefused, "A note.") || !diags.Equal(want) {
		t.Errorf("got %v, want %v", diags, want)
	}
}

func TestReadFailedRemovesFromStateOnlyOnProof(t *testing.T) {
	type outcome struct {
		failed, removed  bool
		errors, warnings int
	}
	for name, test := range map[string]struct {
		err  error
		want outcome
	}{
		"no error":                  {nil, outcome{}},
		"the object is gone":        {fly.ErrGone, outcome{failed: true, removed: true}},
		"its app is gone":           {fly.ErrAppGone, outcome{failed: true, removed: true}},
		"a 404 alone":               {fake.ErrNotFound, outcome{failed: true, errors: 1}},
		"an outage":                 {fake.ErrUnavailable, outcome{failed: true, errors: 1}},
		"an unknown provider block": {framework.ErrConfigUnknown, outcome{failed: true, warnings: 1}},
	} {
		resp := resource.ReadResponse{State: tfsdk.State{Schema: schema.Schema{}, Raw: tftypes.NewValue(tftypes.Object{}, map[string]tftypes.Value{})}}
		failed := advisor.ReadFailed(t.Context(), &resp, "the volume", test.err)
		if got := (outcome{failed, resp.State.Raw.IsNull(), resp.Diagnostics.ErrorsCount(), resp.Diagnostics.WarningsCount()}); got != test.want {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
	}
}
