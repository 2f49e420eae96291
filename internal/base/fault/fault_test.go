package fault_test

import (
	"errors"
	"fmt"
	"io/fs"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestAnErrorHasOnlyItsOuterKind(t *testing.T) {
	err := fault.Corrupt("apply the delta: %w", fault.Absent("its base: %w", fs.ErrNotExist))
	tk.Equal(t, "text", err.Error(), "apply the delta: its base: file does not exist")
	tk.Is(t, err, artifact.ErrCorrupt)
	tk.Is(t, err, fs.ErrNotExist)
	tk.Equal(t, "absent too", errors.Is(err, artifact.ErrAbsent), false)
}

func TestANarrowKindIsReplacedToo(t *testing.T) {
	err := fault.Unavailable("%w", fault.New(fault.ErrOffline, "offline"))
	tk.Equal(t, "offline", errors.Is(err, fault.ErrOffline), false)
}

func TestANarrowKindIsAlsoABroadOne(t *testing.T) {
	for narrow, broad := range map[error]error{
		fault.ErrOffline:         artifact.ErrUnavailable,
		fault.ErrOrigin:          artifact.ErrUnavailable,
		fault.ErrFull:            artifact.ErrUnavailable,
		fault.ErrThrottled:       artifact.ErrUnavailable,
		fault.ErrUnauthenticated: artifact.ErrRefused,
		fault.ErrConflict:        artifact.ErrRefused,
		fault.ErrBlocked:         artifact.ErrRefused,
		fault.ErrDenied:          fault.ErrBlocked,
	} {
		tk.Is(t, fault.New(narrow, "text"), broad)
	}
}

func TestOnlyAnErrorWithAKindIsKnown(t *testing.T) {
	tk.Equal(t, "nil", fault.Known(nil), false)
	tk.Equal(t, "a plain error", fault.Known(fs.ErrNotExist), false)
	tk.Equal(t, "a wrapped kind", fault.Known(fmt.Errorf("flag: %w", fault.Invalid("text"))), true)
}
