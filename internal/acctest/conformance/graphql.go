package conformance

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"

	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/validator"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/emulator"
)

func loadGraphQL(path string) (*ast.Schema, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return gqlparser.LoadSchema(&ast.Source{Name: path, Input: string(text)})
}

// CheckOperations checks a GraphQL document, which may hold many operations.
func (c *Checker) CheckOperations(document string) error {
	_, err := c.parseOperations(document)
	return err
}

func (c *Checker) parseOperations(document string) (ast.OperationList, error) {
	parsed, errs := gqlparser.LoadQuery(c.graphQL, document)
	if len(errs) > 0 {
		return nil, errs
	}
	return parsed.Operations, nil
}

func (c *Checker) checkGraphQL(request emulator.Request) error {
	if request.Method != http.MethodPost {
		return errors.New("GraphQL takes only POST")
	}
	var body struct {
		Query         string         `json:"query"`
		OperationName string         `json:"operationName"`
		Variables     map[string]any `json:"variables"`
	}
	if err := json.Unmarshal(request.Body, &body); err != nil {
		return err
	}
	operations, err := c.parseOperations(body.Query)
	if err != nil {
		return err
	}
	operation := operations.ForName(body.OperationName)
	if operation == nil {
		return fmt.Errorf("the query holds no operation %q", body.OperationName)
	}
	for name := range body.Variables {
		if operation.VariableDefinitions.ForName(name) == nil {
			return fmt.Errorf("unknown variable %q", name)
		}
	}
	_, err = validator.VariableValues(c.graphQL, operation, body.Variables)
	return err
}
