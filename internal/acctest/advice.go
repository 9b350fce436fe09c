package acctest

import (
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/framework"
)

// Advice is what a resource must say about an error.
type Advice struct {
	Err error
	// Has is text that the advice must contain. If it is empty, the resource must add
	// nothing to the advice that holds for every kind of object.
	Has string
}

// WantAdvice checks a resource's advice for each named error. No advice may contain any of the texts in never.
func WantAdvice(t *testing.T, r resource.Resource, cases map[string]Advice, never ...string) {
	t.Helper()
	advisor, ok := r.(interface {
		Explain(err error, notes ...string) string
	})
	if !ok {
		t.Fatalf("%T does not explain errors", r)
	}
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			explanation := advisor.Explain(test.Err)
			// The first paragraph is the error itself.
			_, advice, _ := strings.Cut(explanation, "\n\n")
			if test.Has == "" {
				WantEqual(t, "the explanation", explanation, framework.Explain(test.Err))
			} else {
				WantText(t, advice, test.Has)
			}
			for _, text := range never {
				if strings.Contains(advice, text) {
					t.Errorf("the advice contains %q: %s", text, advice)
				}
			}
		})
	}
}
