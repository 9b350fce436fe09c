// Package conformance checks the requests that reach the emulator against Fly's
// published API descriptions, so that the client and the emulator cannot agree
// on something that Fly would not understand.
package conformance

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// SpecDirVariable names the folder that holds openapi.json and schema.graphql.
// They are Fly's, so the project does not carry them.
const SpecDirVariable = "FLY_SPEC_DIR"

// Checker is safe for concurrent use.
type Checker struct {
	rest    *restSpec
	graphQL *ast.Schema
}

var loadOnce = sync.OnceValues(func() (*Checker, error) { return loadFrom(os.Getenv(SpecDirVariable)) })

// Load reads the descriptions, once per process. It gives nil, nil when
// FLY_SPEC_DIR is not set.
func Load() (*Checker, error) { return loadOnce() }

func loadFrom(dir string) (*Checker, error) {
	if dir == "" {
		return nil, nil
	}
	rest, err := loadREST(filepath.Join(dir, "openapi.json"))
	if err != nil {
		return nil, fmt.Errorf("loading openapi.json from %s: %w", SpecDirVariable, err)
	}
	graphQL, err := loadGraphQL(filepath.Join(dir, "schema.graphql"))
	if err != nil {
		return nil, fmt.Errorf("loading schema.graphql from %s: %w", SpecDirVariable, err)
	}
	return &Checker{rest: rest, graphQL: graphQL}, nil
}

// Check reports how a request departs from Fly's descriptions.
func (c *Checker) Check(request emulator.Request) error {
	check := c.rest.check
	if request.IsGraphQL() {
		check = c.checkGraphQL
	}
	if err := check(request); err != nil {
		return fmt.Errorf("%s %s does not conform: %w", request.Method, request.Path, err)
	}
	return nil
}
