package driver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/zclconf/go-cty/cty"
)

// ErrProtocol marks a provider that broke Terraform's rules. No test should allow it.
var ErrProtocol = errors.New("the provider broke the protocol")

// process is one configured provider. Terraform starts one to plan and another to apply.
type providerClient struct {
	server  tfprotov6.ProviderServer
	close   func()
	schemas map[string]blockSchema

	mu       sync.Mutex
	warnings []string
}

func (w *Workspace) startProvider(ctx context.Context, config *configuration) (*providerClient, error) {
	p := &providerClient{}
	p.server, p.close = w.NewProvider()
	if w.schemas == nil {
		schemas, err := p.server.GetProviderSchema(ctx, &tfprotov6.GetProviderSchemaRequest{})
		if err = p.check("provider", schemas.Diagnostics, err); err != nil {
			return nil, err
		}
		w.schemas = map[string]blockSchema{"provider": newBlockSchema(schemas.Provider)}
		for name, schema := range schemas.ResourceSchemas {
			w.schemas[name] = newBlockSchema(schema)
		}
	}
	p.schemas = w.schemas
	block, err := evaluate(config.provider, p.schemas["provider"], nil)
	if err == nil {
		var resp *tfprotov6.ConfigureProviderResponse
		resp, err = p.server.ConfigureProvider(ctx, &tfprotov6.ConfigureProviderRequest{Config: p.schemas["provider"].encode(block)})
		err = p.check("provider", resp.Diagnostics, err)
	}
	if err != nil {
		p.close()
	}
	return p, err
}

// check keeps the warnings, and joins the errors.
func (p *providerClient) check(address string, diagnostics []*tfprotov6.Diagnostic, err error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, diagnostic := range diagnostics {
		text := address + ": " + diagnostic.Summary + ": " + diagnostic.Detail
		if diagnostic.Severity == tfprotov6.DiagnosticSeverityError {
			err = errors.Join(err, errors.New(text))
		} else if !slices.Contains(p.warnings, text) {
			p.warnings = append(p.warnings, text)
		}
	}
	return err
}

func splitAddress(address string) (typeName, name string) {
	typeName, name, _ = strings.Cut(address, ".")
	return typeName, name
}

func (p *providerClient) schemaOf(address string) (string, blockSchema) {
	typeName, _ := splitAddress(address)
	return typeName, p.schemas[typeName]
}

// read gives nil for an object that is gone.
func (p *providerClient) read(ctx context.Context, address string, object Object) (*Object, error) {
	typeName, schema := p.schemaOf(address)
	resp, err := p.server.ReadResource(ctx, &tfprotov6.ReadResourceRequest{TypeName: typeName, CurrentState: schema.encode(object.Value), Private: object.Private})
	if err = p.check(address, resp.Diagnostics, err); err != nil {
		return nil, err
	}
	if object.Value, object.Private = schema.decode(resp.NewState), resp.Private; object.Value.IsNull() {
		return nil, nil
	}
	return &object, nil
}

func (p *providerClient) validate(ctx context.Context, address string, config cty.Value) error {
	typeName, schema := p.schemaOf(address)
	resp, err := p.server.ValidateResourceConfig(ctx, &tfprotov6.ValidateResourceConfigRequest{
		TypeName: typeName, Config: schema.encode(config),
		ClientCapabilities: &tfprotov6.ValidateResourceConfigClientCapabilities{WriteOnlyAttributesAllowed: true},
	})
	return p.check(address, resp.Diagnostics, err)
}

// plan takes a null prior value for a create, and a null config for a destroy.
func (p *providerClient) plan(ctx context.Context, address string, prior Object, config cty.Value) (planned Object, replace bool, err error) {
	typeName, schema := p.schemaOf(address)
	resp, err := p.server.PlanResourceChange(ctx, &tfprotov6.PlanResourceChangeRequest{
		TypeName: typeName, PriorState: schema.encode(prior.Value), PriorPrivate: prior.Private,
		Config: schema.encode(config), ProposedNewState: schema.encode(propose(schema.attributes, prior.Value, config)),
	})
	if err = p.check(address, resp.Diagnostics, err); err != nil {
		return planned, false, err
	}
	planned = Object{Value: schema.decode(resp.PlannedState), Private: resp.PlannedPrivate}
	if err := checkPlanned(schema.attributes, prior.Value, config, planned.Value, address); err != nil {
		return planned, false, fmt.Errorf("%w: %w", ErrProtocol, err)
	}
	// Terraform ignores a demand for replacement on an attribute that does not change.
	replace = !prior.Value.IsNull() && !config.IsNull() && slices.ContainsFunc(resp.RequiresReplace, func(at *tftypes.AttributePath) bool {
		name := string(at.Steps()[0].(tftypes.AttributeName))
		return !planned.Value.GetAttr(name).RawEquals(prior.Value.GetAttr(name))
	})
	return planned, replace, nil
}

// apply gives what the provider left in state, even with an error.
func (p *providerClient) apply(ctx context.Context, address string, prior, config cty.Value, planned Object) (Object, error) {
	typeName, schema := p.schemaOf(address)
	resp, err := p.server.ApplyResourceChange(ctx, &tfprotov6.ApplyResourceChangeRequest{
		TypeName: typeName, PriorState: schema.encode(prior), Config: schema.encode(config),
		PlannedState: schema.encode(planned.Value), PlannedPrivate: planned.Private,
	})
	err = p.check(address, resp.Diagnostics, err)
	result := Object{Value: schema.decode(resp.NewState), Private: resp.Private}
	if !result.Value.IsWhollyKnown() {
		err = errors.Join(err, fmt.Errorf("%w: %s has unknown values after apply", ErrProtocol, address))
	} else if broken := checkConsistent(planned.Value, result.Value, address); err == nil && broken != nil {
		err = fmt.Errorf("%w: %w", ErrProtocol, broken)
	}
	return result, err
}
