// Package conformance checks the requests that reach the emulator against Fly's published API
// descriptions. It catches a mistake that the client and the emulator share, and that Fly
// would reject.
package conformance

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

// SpecDirVariable is the environment variable that names the folder with openapi.json and
// schema.graphql. Those files belong to Fly, so they are not in this repository.
const SpecDirVariable = "FLY_SPEC_DIR"

// Checker validates requests against Fly's API descriptions. It is safe for concurrent use.
type Checker struct {
	rest    *restSpec
	graphQL *ast.Schema
}

var loadOnce = sync.OnceValues(func() (*Checker, error) { return loadFrom(os.Getenv(SpecDirVariable)) })

// Load reads the descriptions, once per process. It returns nil, nil when FLY_SPEC_DIR is not
// set.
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

// Check returns an error if a request does not conform to Fly's descriptions.
func (c *Checker) Check(request emulator.Request) error {
	if request.IsRegistry() || request.IsDepot() {
		return nil // Both sides use the library that implements the OCI specification, and the code that Depot generates from its own.
	}
	check := c.rest.check
	switch {
	case request.IsGraphQL():
		check = c.checkGraphQL
	case request.IsWebAPI():
		check = checkWebAPI
	}
	if err := check(request); err != nil {
		return fmt.Errorf("%s %s does not conform: %w", request.Method, request.Path, err)
	}
	return nil
}
