package driver

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/zclconf/go-cty/cty"
)

// providerClient calls one configured provider. Like Terraform, the driver starts one to plan and another to apply.
type providerClient struct {
	server  tfprotov6.ProviderServer
	close   func()
	schemas *providerSchemas

	mu       sync.Mutex
	warnings []string
}

// startProvider starts and configures a provider, which the caller must close. It checks the
// resource types of the configuration, of the state and of any further addresses.
func (w *Workspace) startProvider(ctx context.Context, config *configuration, addresses ...string) (*providerClient, error) {
	p := &providerClient{schemas: w.schemas}
	p.server, p.close = w.NewProvider()
	err := p.loadSchemas(ctx)
	if err == nil {
		w.schemas = p.schemas
		err = p.schemas.checkTypes(slices.Concat(addresses, config.addresses(), slices.Sorted(maps.Keys(w.State))))
	}
	if err == nil {
		err = p.configure(ctx, config)
	}
	if err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

// loadSchemas asks the provider for its schemas, unless the client already has them.
func (p *providerClient) loadSchemas(ctx context.Context) error {
	if p.schemas != nil {
		return nil
	}
	resp, err := p.server.GetProviderSchema(ctx, &tfprotov6.GetProviderSchemaRequest{})
	if err != nil {
		return err
	}
	if err := p.checkDiagnostics("provider", resp.Diagnostics); err != nil {
		return err
	}
	p.schemas, err = newProviderSchemas(resp)
	return err
}

func (p *providerClient) configure(ctx context.Context, config *configuration) error {
	value, err := evaluate(config.provider, p.schemas.provider, nil)
	if err != nil {
		return err
	}
	resp, err := p.server.ConfigureProvider(ctx, &tfprotov6.ConfigureProviderRequest{Config: p.schemas.provider.encode(value)})
	if err != nil {
		return err
	}
	return p.checkDiagnostics("provider", resp.Diagnostics)
}

// checkDiagnostics records the warnings and returns the errors.
func (p *providerClient) checkDiagnostics(address string, diagnostics []*tfprotov6.Diagnostic) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	var errs []error
	for _, diagnostic := range diagnostics {
		text := address + ": " + diagnostic.Summary + ": " + diagnostic.Detail
		if diagnostic.Severity == tfprotov6.DiagnosticSeverityError {
			errs = append(errs, errors.New(text))
		} else if !slices.Contains(p.warnings, text) {
			p.warnings = append(p.warnings, text)
		}
	}
	return errors.Join(errs...)
}

// withoutWarnings returns a client of the same provider, whose warnings nobody sees.
func (p *providerClient) withoutWarnings() *providerClient {
	return &providerClient{server: p.server, schemas: p.schemas}
}

func (p *providerClient) schemaOf(address string) (typeName string, schema blockSchema) {
	typeName, _ = splitAddress(address)
	return typeName, p.schemas.resources[typeName]
}

// read refreshes an object. The result has a null value if the object no longer exists.
func (p *providerClient) read(ctx context.Context, address string, object Object) (Object, error) {
	typeName, schema := p.schemaOf(address)
	resp, err := p.server.ReadResource(ctx, &tfprotov6.ReadResourceRequest{
		TypeName: typeName, CurrentState: schema.encode(object.Value), Private: object.Private,
	})
	if err != nil {
		return Object{}, err
	}
	object.Value, object.Private = schema.decode(resp.NewState), resp.Private
	return object, p.checkDiagnostics(address, resp.Diagnostics)
}

func (p *providerClient) validate(ctx context.Context, address string, config cty.Value) error {
	typeName, schema := p.schemaOf(address)
	resp, err := p.server.ValidateResourceConfig(ctx, &tfprotov6.ValidateResourceConfigRequest{
		TypeName: typeName, Config: schema.encode(config),
		ClientCapabilities: &tfprotov6.ValidateResourceConfigClientCapabilities{WriteOnlyAttributesAllowed: true},
	})
	if err != nil {
		return err
	}
	return p.checkDiagnostics(address, resp.Diagnostics)
}

// plan asks the provider for a plan and checks it. The prior value is null for
// a create, and the configuration is null for a destroy.
func (p *providerClient) plan(ctx context.Context, address string, prior Object, config cty.Value) (planned Object, requiresReplace bool, err error) {
	typeName, schema := p.schemaOf(address)
	resp, err := p.server.PlanResourceChange(ctx, &tfprotov6.PlanResourceChangeRequest{
		TypeName: typeName, PriorState: schema.encode(prior.Value), PriorPrivate: prior.Private,
		Config: schema.encode(config), ProposedNewState: schema.encode(proposedState(schema.attributes, prior.Value, config)),
	})
	if err != nil {
		return Object{}, false, err
	}
	if err := p.checkDiagnostics(address, resp.Diagnostics); err != nil {
		return Object{}, false, err
	}
	planned = Object{Value: schema.decode(resp.PlannedState), Private: resp.PlannedPrivate}
	if err := checkPlanned(schema.attributes, prior.Value, config, planned.Value, address); err != nil {
		return Object{}, false, fmt.Errorf("%w: %w", ErrProtocol, err)
	}
	// Terraform ignores a request for replacement on an attribute that does not change.
	requiresReplace = !prior.Value.IsNull() && !config.IsNull() && slices.ContainsFunc(resp.RequiresReplace, func(path *tftypes.AttributePath) bool {
		return changesAt(path, prior.Value, planned.Value)
	})
	return planned, requiresReplace, nil
}

func (p *providerClient) planDelete(ctx context.Context, address string, prior Object) (change, error) {
	_, schema := p.schemaOf(address)
	planned, _, err := p.plan(ctx, address, prior, schema.null())
	return change{action: Delete, planned: planned}, err
}

// apply carries out a planned change. It returns the provider's new state even if the change fails.
func (p *providerClient) apply(ctx context.Context, address string, prior, config cty.Value, planned Object) (Object, error) {
	typeName, schema := p.schemaOf(address)
	resp, err := p.server.ApplyResourceChange(ctx, &tfprotov6.ApplyResourceChangeRequest{
		TypeName: typeName, PriorState: schema.encode(prior), Config: schema.encode(config),
		PlannedState: schema.encode(planned.Value), PlannedPrivate: planned.Private,
	})
	if err != nil {
		return Object{Value: schema.null()}, err
	}
	applied := Object{Value: schema.decode(resp.NewState), Private: resp.Private}
	err = p.checkDiagnostics(address, resp.Diagnostics)
	if !applied.Value.IsWhollyKnown() {
		return applied, errors.Join(err, fmt.Errorf("%w: %s has unknown values after apply", ErrProtocol, address))
	}
	if err != nil {
		return applied, err
	}
	if err := checkConsistent(planned.Value, applied.Value, address); err != nil {
		return applied, fmt.Errorf("%w: %w", ErrProtocol, err)
	}
	return applied, nil
}
