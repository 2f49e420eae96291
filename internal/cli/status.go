package cli

import (
	"os"

	"github.com/planton-mirror/planton-mirror/internal/base/terminal"
)

// Status writes notices, and on a terminal one line of progress below them.
type Status = terminal.Status

// NewStatus returns a Status for standard error.
func NewStatus() *Status { return terminal.NewStatus(os.Stderr, terminal.Window(os.Stderr)) }
