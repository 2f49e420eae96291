// Package pause sleeps in a way that a context can end.
package pause

import (
	"context"
	"time"
)

// For waits for d or for the end of ctx.
func For(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
