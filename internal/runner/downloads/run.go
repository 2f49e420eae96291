package downloads

import (
	"context"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/fetch"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/runner/proxy"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
	"github.com/planton-mirror/planton-mirror/internal/upstream/ocichart"
)

// Run answers the downloads of one resource's run.
type Run struct {
	project *project.Project
	allowed download.Allowlist
	// own are the downloads that the lock has for this resource.
	own []lockfile.Entry
	// isStrict says that nothing but the lock's may be downloaded.
	isStrict bool
	proxy    *proxy.Proxy

	mu sync.Mutex
	// indexes are those that Helm has been given whole.
	indexes []download.Address
	// fruitless are the lists after which Helm has not asked for a chart.
	fruitless []listing
	// pulled are the OCI charts whose manifests have been sent, by repository.
	pulled map[download.Address][]*ocichart.Chart
	// notices are told after any run, and hints after one that has failed.
	notices, hints []string
}

// NewRun starts nothing yet.
func NewRun(p *project.Project, resource Resource) *Run {
	return &Run{
		project:  p,
		allowed:  p.Sources.AllowedHosts(),
		own:      resource.PinsIn(p.Pins.Lock),
		isStrict: p.Pins.Strict && p.Pins.Lock.PinsDownloads,
		pulled:   map[download.Address][]*ocichart.Chart{},
	}
}

// hosts are those of the lock and of the mirror.
func (r *Run) hosts() []string {
	hosts := r.allowed.Hosts()
	for _, e := range r.project.Pins.Lock.Downloads {
		hosts = append(hosts, e.URL.Host())
		if !e.Index.IsZero() {
			hosts = append(hosts, e.Index.Host())
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

// Warn says before a run which downloads will go round planton. isTrusted is [proxy.IsTrusted].
func (r *Run) Warn(isTrusted bool) error {
	if err := r.project.Sources.Incomplete(); err != nil {
		r.project.Report.Noticef("Any chart or file that is not pinned comes from its origin, "+
			"since the mirror cannot say which it has: %v", err)
	}
	hosts := r.hosts()
	if isTrusted || len(hosts) == 0 {
		return nil
	}
	const cause = "On macOS and Windows a component trusts only the system's own certificates, so planton cannot "
	const advice = "run planton on Linux: in its container image, in WSL or in CI"
	if r.isStrict && len(r.own) > 0 {
		const format = cause + "hold %s to %s, as --locked asks. " +
			"Leave that out to download from the origin, or " + advice
		return fault.Refused(format, r.own[0].URL, r.project.Pins.Path)
	}
	const format = cause + "answer for %s: any chart or file comes from there, and not from the mirror or the lock. " +
		"To have those used, " + advice
	r.project.Report.Noticef(format, strings.Join(hosts, ", "))
	return nil
}

// Fetch brings what the lock has for the resource, so that a miss stops the run before its tool starts.
func (r *Run) Fetch(ctx context.Context) error {
	if r.proxy == nil {
		return nil
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(fetch.AtOnce)
	for _, e := range r.own {
		group.Go(func() error {
			_, err := r.project.Fetcher.PinnedDownload(ctx, e.Pin())
			return err
		})
	}
	return group.Wait()
}

// Start returns the pairs to add to the tool's environment. With no host to answer for it does nothing.
func (r *Run) Start() (env []string, err error) {
	hosts := r.hosts()
	if len(hosts) == 0 || !proxy.IsTrusted {
		return nil, nil
	}
	r.proxy, err = proxy.Start(proxy.Options{
		Hosts: hosts, Answer: r.answer, Unreached: r.noteUnreached, CAFile: r.project.Config.CAFile,
	})
	if err != nil {
		return nil, err
	}
	return r.proxy.Env(), nil
}

// Stop ends the proxy, and tells what the tool could not: it has seen only a connection that was cut.
func (r *Run) Stop(hasFailed bool) {
	if r.proxy == nil {
		return
	}
	r.proxy.Close()
	r.mu.Lock()
	defer r.mu.Unlock()
	lines := r.notices
	if hasFailed {
		lines = slices.Concat(r.notices, r.hints)
		for _, l := range r.fruitless {
			lines = append(lines, l.hint)
		}
	}
	once := r.project.Report.Once()
	for _, line := range lines {
		once.Notice(line)
	}
}
