package dryrun

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/planton-mirror/planton-mirror/internal/base/mask"
	"github.com/planton-mirror/planton-mirror/internal/runner/proxy"
	"github.com/planton-mirror/planton-mirror/internal/runner/survey"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
)

// record is what one run of a program has asked for.
type record struct {
	mu    sync.Mutex
	found survey.Findings
	// declared are the Chart components, each of which must be rendered, and rendered those that were.
	declared, rendered []string
	// refused are the hosts that the proxy did not answer for.
	refused []string
	// wasDenied says that a request to one of the others could not be carried.
	wasDenied bool
	// lookups are the functions that it called, which all gave nothing.
	lookups []string
	// failures are those of its downloads.
	failures []error
	// logged is the first error that it reported, and stopped how it ended if it failed.
	logged, stopped string
}

func (r *record) update(change func(*survey.Findings)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.found)
}

func (r *record) addGap(format string, args ...any) {
	r.update(func(found *survey.Findings) { found.AddGap(format, args...) })
}

// deny notes a request that cannot be carried, and returns the error that cuts it.
func (r *record) deny(gap string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.wasDenied = true
	r.found.AddGap("%s", gap)
	return errors.New(gap)
}

func add[T any](r *record, list *[]T, item T) {
	r.mu.Lock()
	defer r.mu.Unlock()
	*list = append(*list, item)
}

func (r *record) noteLogged(message string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.logged = cmp.Or(r.logged, message)
}

func (r *record) noteStopped(how string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stopped = how
}

// hostsToAnswer returns the refused hosts for which another run could be answered.
func (r *record) hostsToAnswer() (hosts []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, target := range r.refused {
		host, isHTTPS := download.ParseHost(target)
		if isHTTPS && proxy.IsTrusted && !strings.Contains(host, survey.Unknown) {
			hosts = append(hosts, host)
		}
	}
	return hosts
}

const maxReason = 300

// findings are in an order that does not depend on the program's goroutines.
func (r *record) findings(masker *mask.Masker) (survey.Findings, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	found := r.found
	for _, host := range r.refused {
		found.AddGap("%s", explainRefused(host))
	}
	if len(r.declared) > len(r.rendered) && r.stopped == "" {
		for _, name := range r.declared {
			if !slices.ContainsFunc(r.rendered, func(release string) bool { return strings.HasSuffix(name, release) }) {
				found.AddGap("the chart %s depends on an output, which is known only at deploy time", name)
			}
		}
	}
	if r.stopped != "" {
		found.IsCutShort = true
		found.AddGap("%s", r.explainStop(masker))
	}
	hasNoVersion := func(chart survey.Chart) bool { return chart.Version == "" }
	if len(r.lookups) > 0 && slices.ContainsFunc(found.Charts, hasNoVersion) {
		found.AddGap("a chart has no version, and may take one from %s at deploy time", slices.Min(r.lookups))
	}
	slices.SortFunc(found.Charts, func(a, b survey.Chart) int { return strings.Compare(a.Release, b.Release) })
	for _, list := range [][]string{found.Files, found.Images, found.Gaps, found.ImageGaps} {
		slices.Sort(list)
	}
	return found, errors.Join(r.failures...)
}

func (r *record) explainStop(masker *mask.Masker) string {
	if r.wasDenied || len(r.refused) > 0 {
		return "the program stopped at a request that cannot be carried, so all that follows it is missing"
	}
	reason := strings.Join(strings.Fields(masker.String(cmp.Or(r.logged, r.stopped))), " ")
	return fmt.Sprintf("with no cloud and no cluster, the program stopped before its end: %.*s", maxReason, reason)
}

func explainRefused(host string) string {
	switch {
	case strings.Contains(host, survey.Unknown):
		return unknownURL
	case strings.HasPrefix(host, "http://"):
		return "the program asks " + host + ", and only HTTPS is carried"
	case !proxy.IsTrusted:
		return "the program asks " + host + " for something, and only on Linux can planton see what"
	}
	return "the program asks " + host + " for something that was not seen"
}
