package retry

import (
	"context"
	"time"

	"github.com/terraformproviderfly/terraform-provider-fly/internal/fly"
)

// CleanupGrace is how long cleanup may go on after Ctrl-C or a timeout. It is short because Terraform is waiting.
const CleanupGrace = 3 * time.Second

// WithGrace returns a context that ends a grace period after ctx does. It is for
// the cleanup that a cancelled or timed-out operation still has to do.
func WithGrace(ctx context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	extended, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		_ = fly.Sleep(extended, grace)
		cancel()
	})
	return extended, func() {
		stop()
		cancel()
	}
}

// WithOptionalTimeout is context.WithTimeout, except that a timeout of zero sets none.
func WithOptionalTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	if timeout == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, timeout)
}
