package clock

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestAPauseEndsWithItsTimeOrItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		tk.OK(t, Sleep(ctx, time.Minute))
		tk.Equal(t, "after the pause", time.Since(began), time.Minute)
		tk.Is(t, Sleep(ctx, 24*time.Hour), context.DeadlineExceeded)
		tk.Equal(t, "after the context", time.Since(began), time.Hour)
	})
}
