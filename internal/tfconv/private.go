package tfconv

import (
	"context"
	"encoding/json"

	"github.com/hashicorp/terraform-plugin-framework/diag"
)

const privateKey = "fly"

// Private is the part of a resource's state that only the provider sees.
type Private interface {
	GetKey(ctx context.Context, key string) ([]byte, diag.Diagnostics)
	SetKey(ctx context.Context, key string, value []byte) diag.Diagnostics
}

// Recall reads a resource's private state. State from an import or an older
// provider has none, which gives the zero value.
func Recall[Memory any](ctx context.Context, private Private, diags *diag.Diagnostics) (memory Memory) {
	data, getDiags := private.GetKey(ctx, privateKey)
	diags.Append(getDiags...)
	if len(data) > 0 {
		Failed(diags, "read the resource's private state", json.Unmarshal(data, &memory))
	}
	return memory
}

// Remember writes a resource's private state.
func Remember[Memory any](ctx context.Context, private Private, memory Memory, diags *diag.Diagnostics) {
	data, err := json.Marshal(memory)
	if !Failed(diags, "write the resource's private state", err) {
		diags.Append(private.SetKey(ctx, privateKey, data)...)
	}
}
