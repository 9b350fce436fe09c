package provider

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"math/big"
)

// validationServer corrects two kinds of error that the framework gives for a configuration.
type validationServer struct{ protocolServer }

func (s validationServer) ValidateResourceConfig(ctx context.Context, req *tfprotov6.ValidateResourceConfigRequest) (*tfprotov6.ValidateResourceConfigResponse, error) {
	resp, err := s.protocolServer.ValidateResourceConfig(ctx, req)
	if err == nil {
		s.correct(ctx, &resp.Diagnostics, req.Config, func(all *tfprotov6.GetProviderSchemaResponse) *tfprotov6.Schema {
			return all.ResourceSchemas[req.TypeName]
		})
	}
	return resp, err
}

func (s validationServer) ValidateProviderConfig(ctx context.Context, req *tfprotov6.ValidateProviderConfigRequest) (*tfprotov6.ValidateProviderConfigResponse, error) {
	resp, err := s.protocolServer.ValidateProviderConfig(ctx, req)
	if err == nil {
		s.correct(ctx, &resp.Diagnostics, req.Config, func(all *tfprotov6.GetProviderSchemaResponse) *tfprotov6.Schema { return all.Provider })
	}
	return resp, err
}

// correct leaves the diagnostics as they are if it cannot read the configuration.
func (s validationServer) correct(ctx context.Context, diagnostics *[]*tfprotov6.Diagnostic, raw *tfprotov6.DynamicValue,
	schemaOf func(*tfprotov6.GetProviderSchemaResponse) *tfprotov6.Schema,
) {
	if len(*diagnostics) == 0 || raw == nil {
		return
	}
	schemas, err := s.GetProviderSchema(ctx, &tfprotov6.GetProviderSchemaRequest{})
	if err != nil || schemaOf(schemas) == nil {
		return
	}
	config, err := raw.Unmarshal(schemaOf(schemas).ValueType())
	if err != nil {
		return
	}
	if errors := wholeNumberErrors(config); len(errors) > 0 {
		// The framework cannot decode such a configuration, and calls that a fault of the provider.
		*diagnostics = errors
		return
	}
	// The framework takes the required attributes of an unknown object, as in services = [var.web], for missing.
	*diagnostics = slices.DeleteFunc(*diagnostics, func(diagnostic *tfprotov6.Diagnostic) bool { return isInsideUnknown(config, diagnostic.Attribute) })
}

func isInsideUnknown(config tftypes.Value, at *tftypes.AttributePath) bool {
	for len(at.Steps()) > 1 {
		at = at.WithoutLastStep()
		found, _, _ := tftypes.WalkAttributePath(config, at)
		if value, ok := found.(tftypes.Value); ok && !value.IsKnown() {
			return true
		}
	}
	return false
}

// wholeNumberErrors refuses each number that is not an int64, which every number that a user can set must be.
func wholeNumberErrors(config tftypes.Value) (errors []*tfprotov6.Diagnostic) {
	_ = tftypes.Walk(config, func(at *tftypes.AttributePath, value tftypes.Value) (bool, error) { // The callback never fails.
		var number big.Float
		if !value.Type().Is(tftypes.Number) || !value.IsKnown() || value.IsNull() || value.As(&number) != nil {
			return true, nil //nolint:nilerr // It is not a number.
		}
		if _, accuracy := number.Int64(); accuracy != big.Exact || !number.IsInt() {
			problem := "must be a whole number, not " + number.Text('g', 10) + "; ceil() and floor() make one"
			if number.IsInt() || number.IsInf() {
				problem = "is too large"
			}
			errors = append(errors, &tfprotov6.Diagnostic{
				Severity: tfprotov6.DiagnosticSeverityError, Attribute: at, Summary: "Invalid value for " + spell(at), Detail: spell(at) + " " + problem + ".",
			})
		}
		return true, nil
	})
	return errors
}

// spell writes a path as in HCL.
func spell(at *tftypes.AttributePath) string {
	var text strings.Builder
	for _, step := range at.Steps() {
		switch step := step.(type) {
		case tftypes.AttributeName:
			fmt.Fprintf(&text, ".%s", step)
		case tftypes.ElementKeyInt:
			fmt.Fprintf(&text, "[%d]", step)
		case tftypes.ElementKeyString:
			fmt.Fprintf(&text, "[%q]", step)
		}
	}
	return strings.TrimPrefix(text.String(), ".")
}
