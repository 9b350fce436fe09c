package driver

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
)

// Import reads an existing object into state, as terraform import does. The configuration need not declare it.
func (w *Workspace) Import(ctx context.Context, text, address, id string) error {
	config, err := parse(text)
	if err != nil {
		return err
	}
	p, err := w.startProvider(ctx, config, address)
	if err != nil {
		return err
	}
	defer p.close()

	typeName, schema := p.schemaOf(address)
	resp, err := p.server.ImportResourceState(ctx, &tfprotov6.ImportResourceStateRequest{TypeName: typeName, ID: id})
	if err != nil {
		return err
	}
	if err := p.checkDiagnostics(address, resp.Diagnostics); err != nil {
		return err
	}
	if len(resp.ImportedResources) != 1 {
		return unsupported(fmt.Sprintf("an import that returns %d objects", len(resp.ImportedResources)))
	}
	imported := resp.ImportedResources[0]
	object, err := p.read(ctx, address, Object{Value: schema.decode(imported.State), Private: imported.Private})
	if err != nil {
		return err
	}
	if object.Value.IsNull() {
		return fmt.Errorf("%s: cannot import %s, which does not exist", address, id)
	}
	object.dependencies = config.allDependencies(address)
	w.store(address, object)
	return nil
}

// Open adds a resource from a state file to the state. The provider upgrades the JSON attributes
// from the given schema version. The resource's dependencies are taken from the configuration.
func (w *Workspace) Open(ctx context.Context, text, address string, version int64, attributes []byte) error {
	config, err := parse(text)
	if err != nil {
		return err
	}
	p, err := w.startProvider(ctx, config, address)
	if err != nil {
		return err
	}
	defer p.close()

	typeName, schema := p.schemaOf(address)
	resp, err := p.server.UpgradeResourceState(ctx, &tfprotov6.UpgradeResourceStateRequest{
		TypeName: typeName, Version: version, RawState: &tfprotov6.RawState{JSON: attributes},
	})
	if err != nil {
		return err
	}
	if err := p.checkDiagnostics(address, resp.Diagnostics); err != nil {
		return err
	}
	w.store(address, Object{Value: schema.decode(resp.UpgradedState), dependencies: config.allDependencies(address)})
	return nil
}
