package downloads

import (
	"errors"
	"fmt"
	"slices"

	"github.com/planton-mirror/planton-mirror/internal/runner/proxy"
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
	if !isHTTPS || r.project.Uplink.Mirror == nil || errors.Is(cause, proxy.ErrNoCredentials) {
		r.note(&r.hints, "The run could not reach %s: %v", target, cause)
		return
	}
	const format = "The run could not reach %s: %v\n" +
		"If that is where a chart or a file comes from, start the mirror with --allow-host %[1]s"
	r.note(&r.hints, format, host, cause)
}

// listing is an index or a list of tags that Helm has been given, and that may lack what it was looking for.
type listing struct {
	address download.Address
	// hint explains Helm's error: that the chart or the version does not exist.
	hint string
}

func (r *Run) noteListing(address download.Address, format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.fruitless = append(r.fruitless, listing{address: address, hint: fmt.Sprintf(format, args...)})
}

// noteChosen takes back one listing, since Helm has found a chart in it.
func (r *Run) noteChosen(lists ...download.Address) {
	r.mu.Lock()
	defer r.mu.Unlock()
	i := slices.IndexFunc(r.fruitless, func(l listing) bool { return slices.Contains(lists, l.address) })
	if i >= 0 {
		r.fruitless = slices.Delete(r.fruitless, i, i+1)
	}
}

func (r *Run) noteUnpinned(address download.Address) {
	pinned := r.project.Pins
	if !address.IsList() && (pinned.Strict || pinned.Lock.PinsDownloads) {
		r.note(&r.notices, "The run downloaded %s, which %s does not pin: "+relock, address, pinned.Path)
	}
}
