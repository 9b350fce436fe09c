package driver

import (
	"context"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
)

// Open puts a resource's JSON from a state file into state, upgraded from its
// schema version. The text is the configuration, which tells what the resource needs.
func (w *Workspace) Open(ctx context.Context, text, address string, version int64, attributes []byte) error {
	config, err := parse(text)
	if err != nil {
		return err
	}
	p, err := w.startProvider(ctx, config)
	if err != nil {
		return err
	}
	defer p.close()
	typeName, schema := p.schemaOf(address)
	resp, err := p.server.UpgradeResourceState(ctx, &tfprotov6.UpgradeResourceStateRequest{
		TypeName: typeName, Version: version, RawState: &tfprotov6.RawState{JSON: attributes},
	})
	if err = p.check(address, resp.Diagnostics, err); err == nil {
		w.store(address, &Object{Value: schema.decode(resp.UpgradedState), dependencies: config.dependencies[address]})
	}
	return err
}
