// Package uplink holds planton's ways out, to a mirror or to the origins, and decides which one a request takes.
package uplink

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/config/clientconfig"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/runner/report"
	"github.com/planton-mirror/planton-mirror/internal/upstream/downloader"
	"github.com/planton-mirror/planton-mirror/internal/upstream/origin"
)

const (
	// Quickly is how long planton waits for an answer that it can do without.
	Quickly = time.Second
	// silentFor is how long a command does without a mirror that has let a question time out.
	silentFor = time.Minute
)

// Uplink is the connections, and what one command has learned of the mirror's health.
type Uplink struct {
	HTTP *httpget.Client
	// Mirror is nil when there is none.
	Mirror *remote.Mirror
	// Origins goes round any mirror.
	Origins *origin.Origins
	// Downloader does the same for charts and files.
	Downloader *downloader.Downloader
	Lanes      Lanes
	Clock      *clock.Clock

	directFallback bool
	report         report.Reporter

	mu          sync.Mutex
	silentUntil time.Time
}

// New makes no request.
func New(cfg *clientconfig.Config, reporter report.Reporter) (*Uplink, error) {
	transport, err := httpget.NewTransport(httpget.TLSFiles{CA: cfg.CAFile, Cert: cfg.ClientCert, Key: cfg.ClientKey})
	if err != nil {
		return nil, err
	}
	client := &httpget.Client{Transport: transport}
	mirror, err := remote.Connect(cfg.Access(), client, reporter.Notice)
	if err != nil {
		return nil, err
	}
	registries, err := cfg.AllRegistries()
	if err != nil {
		return nil, err
	}
	origins := origin.New(origin.Options{
		HTTP:          client,
		GitHubURL:     string(cfg.GitHubURL),
		GitHubAPIURL:  string(cfg.GitHubAPIURL),
		GitHubToken:   cfg.GitHubToken,
		DownloadsURLs: cfg.DownloadsURLs,
		Registries:    registries,
		AnyRegistry:   true,
		Warn:          reporter.Notice,
		RedirectHosts: []string{httpget.AnyHost},
	})
	return &Uplink{
		HTTP: client, Mirror: mirror, Origins: origins, Lanes: newLanes(),
		Downloader:     downloader.New(downloader.Options{Transport: transport}),
		directFallback: cfg.DirectFallback, report: reporter,
	}, nil
}

// Fresh returns an Uplink with the same connections, and none of this one's beliefs about the mirror.
func (u *Uplink) Fresh() *Uplink {
	return &Uplink{
		HTTP: u.HTTP, Mirror: u.Mirror, Origins: u.Origins, Downloader: u.Downloader, Lanes: u.Lanes, Clock: u.Clock,
		directFallback: u.directFallback, report: u.report,
	}
}

// Route asks the mirror if there is one. It asks the origin if there is none,
// or if the mirror is away and direct-fallback allows it.
func Route[T any](u *Uplink, viaMirror, viaOrigin func() (T, error)) (T, error) {
	if u.Mirror == nil {
		return viaOrigin()
	}
	answer, err := viaMirror()
	if !u.GoesRound(err) {
		return answer, err
	}
	u.report.Noticef("Going round the mirror, as direct-fallback allows: %v", err)
	return viaOrigin()
}

// GoesRound reports whether, after err from the mirror, the origins may be asked.
func (u *Uplink) GoesRound(err error) bool { return u.directFallback && remote.Away(err) }

// Ask puts a question to the mirror that must not hold up a command for longer than patience.
// It is unavailable at once if there is no mirror, or if it has just let another question time out.
func Ask[T any](
	ctx context.Context, u *Uplink, patience time.Duration, question func(context.Context, *remote.Mirror) (T, error),
) (T, error) {
	if u.Mirror == nil || u.isSilent() {
		var none T
		return none, artifact.ErrUnavailable
	}
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	answer, err := question(limited, u.Mirror)
	// A caller who gives up says nothing about the mirror.
	if err != nil && ctx.Err() == nil && errors.Is(limited.Err(), context.DeadlineExceeded) {
		u.setSilentUntil(u.Clock.Now().Add(silentFor))
	}
	return answer, err
}

// MirrorAnswered notes that the mirror is not silent after all.
func (u *Uplink) MirrorAnswered() { u.setSilentUntil(time.Time{}) }

func (u *Uplink) isSilent() bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.Clock.Now().Before(u.silentUntil)
}

func (u *Uplink) setSilentUntil(until time.Time) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.silentUntil = until
}

// OpenURL starts the download of a URL that the user typed.
func (u *Uplink) OpenURL(ctx context.Context, rawURL string) (io.ReadCloser, error) {
	return u.HTTP.Open(ctx, httpget.Request{URL: rawURL, RedirectHosts: []string{httpget.AnyHost}})
}
