package framework

import (
	"context"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

const (
	// ReadTimeout is the default timeout of a refresh, and the timeout of every data source.
	ReadTimeout = 5 * time.Minute
	// WriteTimeout is the default timeout of a create, an update or a delete.
	WriteTimeout = 10 * time.Minute
)

// TimeoutsBlock returns a resource's timeouts block. write is the default for create, update and delete.
func TimeoutsBlock(ctx context.Context, write time.Duration) map[string]schema.Block {
	describe := func(operation string, limit time.Duration) string {
		return fmt.Sprintf("How long %s may take, as a duration such as `90s` or `1h`. Default `%dm`.", operation, int(limit.Minutes()))
	}
	return map[string]schema.Block{"timeouts": timeouts.Block(ctx, timeouts.Opts{
		Create: true, CreateDescription: describe("a create", write),
		Read: true, ReadDescription: describe("a refresh", ReadTimeout),
		Update: true, UpdateDescription: describe("an update", write),
		Delete: true, DeleteDescription: describe("a delete", write),
	})}
}

// Operation is a key of the timeouts block.
type Operation string

// The keys of the timeouts block.
const (
	Create Operation = "create"
	Read   Operation = "read"
	Update Operation = "update"
	Delete Operation = "delete"
)

// Timeout returns the time that the block allows for the operation. It reads the block directly,
// because the timeouts library's accessors fail on a null attribute.
func (o Operation) Timeout(block timeouts.Value, fallback time.Duration) time.Duration {
	text, _ := block.Attributes()[string(o)].(types.String)
	if limit, err := time.ParseDuration(text.ValueString()); err == nil && limit > 0 {
		return limit
	}
	return fallback
}

// WithTimeout returns a context with the operation's timeout. The default is ReadTimeout or WriteTimeout.
func (o Operation) WithTimeout(ctx context.Context, block timeouts.Value) (context.Context, context.CancelFunc) {
	if o == Read {
		return context.WithTimeout(ctx, o.Timeout(block, ReadTimeout))
	}
	return context.WithTimeout(ctx, o.Timeout(block, WriteTimeout))
}
