package framework

import (
	"context"
	"encoding/json"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
)

const privateKey = "fly"

// Private is the part of a resource's state that only the provider sees.
type Private interface {
	GetKey(ctx context.Context, key string) ([]byte, diag.Diagnostics)
	SetKey(ctx context.Context, key string, value []byte) diag.Diagnostics
}

// GetPrivate reads a resource's private state. It returns the zero value if there is none, as in state
// from an import or an older provider.
func GetPrivate[T any](ctx context.Context, private Private, diags *diag.Diagnostics) T {
	value, _ := getKey[T](ctx, private, privateKey, diags)
	return value
}

func getKey[T any](ctx context.Context, private Private, key string, diags *diag.Diagnostics) (value T, found bool) {
	data, getDiags := private.GetKey(ctx, key)
	diags.Append(getDiags...)
	if len(data) > 0 {
		Failed(diags, "read the resource's private state", json.Unmarshal(data, &value))
	}
	return value, len(data) > 0
}

// DecodePrivate is like GetPrivate, for private state in the plugin protocol's encoding.
func DecodePrivate[T any](private []byte) (value T, err error) {
	var byKey map[string][]byte
	if len(private) > 0 {
		err = json.Unmarshal(private, &byKey)
	}
	if data := byKey[privateKey]; err == nil && len(data) > 0 {
		err = json.Unmarshal(data, &value)
	}
	return value, err
}

// SetPrivate writes a resource's private state.
func SetPrivate[T any](ctx context.Context, private Private, value T, diags *diag.Diagnostics) {
	setKey(ctx, private, privateKey, value, diags)
}

func setKey[T any](ctx context.Context, private Private, key string, value T, diags *diag.Diagnostics) {
	data, err := json.Marshal(value)
	if !Failed(diags, "write the resource's private state", err) {
		diags.Append(private.SetKey(ctx, key, data)...)
	}
}

// HasMark reports whether SetMark has set a key of private state. Marks are apart from the resource's own private state.
func HasMark(ctx context.Context, private Private, key string, diags *diag.Diagnostics) bool {
	isSet, _ := getKey[bool](ctx, private, key, diags)
	return isSet
}

// SetMark sets or removes a mark.
func SetMark(ctx context.Context, private Private, key string, isSet bool, diags *diag.Diagnostics) {
	if isSet {
		setKey(ctx, private, key, true, diags)
	} else {
		diags.Append(private.SetKey(ctx, key, nil)...)
	}
}

// GivePrivateState prepares a response for a Read that the provider calls by itself.
func GivePrivateState(resp *resource.ReadResponse) { setToNew(&resp.Private) }

// setToNew is for a type that the framework does not export.
func setToNew[T any](pointer **T) { *pointer = new(T) }
