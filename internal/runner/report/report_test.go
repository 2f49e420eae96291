package report_test

import (
	"fmt"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/runner/report"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestAReporterPassesOnWhatItHasAListenerFor(t *testing.T) {
	var heard []string
	notices := report.Reporter{OnNotice: func(message string) { heard = append(heard, message) }}
	progress := report.Reporter{OnProgress: func(what string, done, total int64) {
		heard = append(heard, fmt.Sprint(what, done, total))
	}}
	for _, r := range []report.Reporter{notices, progress, {}} {
		r.Notice("100%")
		r.Noticef("%d%%", 50)
		r.Progress("a", 1, 2)
	}
	tk.Equal(t, "what was heard", fmt.Sprintf("%q", heard), `["100%" "50%" "a1 2"]`)
}
