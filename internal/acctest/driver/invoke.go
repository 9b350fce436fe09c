package driver

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// Invoke runs an action whose arguments are all strings, with an empty provider block and no plan.
func (w *Workspace) Invoke(ctx context.Context, typeName string, arguments map[string]string) error {
	config, err := parse("")
	if err != nil {
		return err
	}
	p, err := w.startProvider(ctx, config)
	if err != nil {
		return err
	}
	defer p.close()
	schemas, err := p.server.GetProviderSchema(ctx, &tfprotov6.GetProviderSchemaRequest{})
	server, hasActions := p.server.(tfprotov6.ActionServer)
	if err != nil || !hasActions || schemas.ActionSchemas[typeName] == nil {
		return errors.Join(err, fmt.Errorf("%w: the action %s", ErrUnsupported, typeName))
	}

	schema, values := schemas.ActionSchemas[typeName].Schema, map[string]tftypes.Value{}
	for _, attribute := range schema.Block.Attributes {
		values[attribute.Name] = tftypes.NewValue(attribute.ValueType(), nil)
	}
	for name, text := range arguments {
		values[name] = tftypes.NewValue(tftypes.String, text)
	}
	encoded, err := tfprotov6.NewDynamicValue(schema.ValueType(), tftypes.NewValue(schema.ValueType(), values))
	if err != nil {
		return err
	}
	stream, err := server.InvokeAction(ctx, &tfprotov6.InvokeActionRequest{ActionType: typeName, Config: &encoded})
	if err != nil {
		return err
	}
	for event := range stream.Events {
		if completed, isLast := event.Type.(tfprotov6.CompletedInvokeActionEventType); isLast {
			err = p.checkDiagnostics(typeName, completed.Diagnostics)
		}
	}
	return err
}
