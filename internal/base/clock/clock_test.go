package clock_test

import (
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestNoClockIsTheSystems(t *testing.T) {
	var system *clock.Clock
	tk.Equal(t, "the age of now", system.Since(time.Now()).Round(time.Hour), 0)
}

func TestAdvancingAgesWhatCameBefore(t *testing.T) {
	var c clock.Clock
	before := c.Now()
	c.Advance(24 * time.Hour)
	c.Advance(time.Hour)
	tk.Equal(t, "the age", c.Since(before).Round(time.Hour), 25*time.Hour)
}
