package origin

import (
	"context"
	"time"
)

type freshSinceKey struct{}

// FreshSince lets a listing use a manifest that was read after a time, as one is in the search for the latest release.
func FreshSince(ctx context.Context, since time.Time) context.Context {
	return context.WithValue(ctx, freshSinceKey{}, since)
}

// isFresh reports whether what was read at a time will do for a listing. Without FreshSince, nothing will.
func isFresh(ctx context.Context, read time.Time) bool {
	since, isSet := ctx.Value(freshSinceKey{}).(time.Time)
	return isSet && read.After(since)
}
