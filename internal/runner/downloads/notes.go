package downloads

import (
	"fmt"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
)

// maxNotes bounds what a tool that retries without end can make planton say.
const maxNotes = 10

const relock = "run 'planton lock --downloads -f MANIFEST'"

func (r *Run) note(list *[]string, format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	line := fmt.Sprintf(format, args...)
	if len(*list) < maxNotes && !slices.Contains(*list, line) {
		*list = append(*list, line)
	}
}

func (r *Run) noteUnreached(target string, cause error) {
	host, isHTTPS := download.ParseHost(target)
	if !isHTTPS || r.project.Uplink.Mirror == nil {
		r.note(&r.hints, "The run could not reach %s: %v", target, cause)
		return
	}
	const format = "The run could not reach %s: %v\n" +
		"If that is where a chart or a file comes from, start the mirror with --allow-host %[1]s"
	r.note(&r.hints, format, host, cause)
}

// noteNarrowed explains an error that Helm may give: that a chart or a version does not exist.
func (r *Run) noteNarrowed(list download.Address, shown []string) {
	const format = "Helm saw only %s in %s, as %s pins. If the manifest now needs another, " + relock
	r.note(&r.hints, format, strings.Join(shown, ", "), list, r.project.Pins.Path)
}

func (r *Run) noteUnpinned(address download.Address) {
	pinned := r.project.Pins
	isList := address.IsIndex() || address.IsOCI() && address.Reference() == ""
	if !isList && (pinned.Strict || pinned.Lock.PinsDownloads) {
		r.note(&r.notices, "The run downloaded %s, which %s does not pin: "+relock, address, pinned.Path)
	}
}
