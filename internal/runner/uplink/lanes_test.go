package uplink

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestLargeFilesTakeTurnsAndSmallOnesDoNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lanes := newLanes()
		enters := func(size int64) error {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			_, err := lanes.Enter(ctx, size)
			return err
		}
		leave := tk.Must(lanes.Enter(t.Context(), 4<<30))
		tk.OK(t, enters(1000))
		tk.Is(t, enters(60<<20), context.DeadlineExceeded)
		leave()
		for range laneCount {
			tk.OK(t, enters(60<<20))
		}
		tk.Is(t, enters(60<<20), context.DeadlineExceeded)
	})
}
