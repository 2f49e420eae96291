// Package download brings assets into planton's local cache, verified, from a
// mirror or straight from their origin.
package download

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/config/clientconfig"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/origin"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// Downloader is planton's way to the outside.
type Downloader struct {
	settings *clientconfig.Config
	http     *httpget.Client
	mirror   *remote.Mirror // nil when there is none
	origins  *origin.Origins
	notice   func(string)
	progress func(what string, done, total int64)

	run *run
}

// New returns a Downloader. notice and progress may be nil.
func New(s *clientconfig.Config, notice func(string), progress func(what string, done, total int64)) (*Downloader, error) {
	transport, err := httpget.NewTransport(httpget.TLSFiles{CA: s.CAFile, Cert: s.ClientCert, Key: s.ClientKey})
	if err != nil {
		return nil, err
	}
	d := &Downloader{settings: s, http: &httpget.Client{Transport: transport}, notice: notice, progress: progress}
	if notice == nil {
		d.notice = func(string) {}
	}
	if progress == nil {
		d.progress = func(string, int64, int64) {}
	}
	d.origins = origin.New(origin.Options{
		HTTP: d.http, GitHubURL: string(s.GitHubURL), GitHubAPIURL: string(s.GitHubAPIURL), GitHubToken: s.GitHubToken,
		DownloadsURLs: s.DownloadsURLs, RedirectHosts: []string{httpget.AnyHost},
	})
	d.mirror, err = remote.Connect(s.Access(), d.http, d.notice)
	return d.NewRun(), err
}

// Settings returns the settings in use.
func (d *Downloader) Settings() *clientconfig.Config { return d.settings }

// Mirror returns the mirror, or nil.
func (d *Downloader) Mirror() *remote.Mirror { return d.mirror }

// Origins returns the way to sources' origins, which goes round any mirror.
func (d *Downloader) Origins() *origin.Origins { return d.origins }

// Noticef tells the user something.
func (d *Downloader) Noticef(format string, args ...any) { d.notice(fmt.Sprintf(format, args...)) }

// Sources returns the local definitions, then the mirror's, then the built-in ones.
func (d *Downloader) Sources() source.Set {
	set, _ := d.run.sources()
	set = slices.Clip(set)
	for _, s := range d.run.learned.Range {
		set = append(set, s.(source.Source))
	}
	return set
}

// SourcesUnknown returns why the mirror's sources are missing from Sources, if they are.
func (d *Downloader) SourcesUnknown() error {
	_, err := d.run.sources()
	return err
}

// Learn adds a source for the rest of the run.
func (d *Downloader) Learn(s source.Source) { d.run.learned.Store(s.Name, s) }

// sourcesFile keeps the mirror's last list, for when there is no answer.
func (d *Downloader) sourcesFile() string {
	return d.settings.Path("sources", verify.Bytes([]byte(strings.Join(d.settings.Mirror, ","))).Digest.Hex()[:16]+".json")
}

func (d *Downloader) loadSources() (set source.Set, unknown error) {
	var known wire.Sources
	kept, _ := os.ReadFile(d.sourcesFile())
	question := func(ctx context.Context) (err error) {
		known, err = remote.Peek[wire.Sources](ctx, d.mirror, "/v1/sources")
		return err
	}
	patience := quickly
	if kept == nil {
		patience = 10 * quickly // with nothing to fall back on, a slow answer beats a guess at the source
	}
	err := d.ask(context.Background(), patience, question)
	if err != nil {
		if json.Unmarshal(kept, &known) != nil && d.mirror != nil {
			unknown = err // the built-in sources remain
		}
	} else if fresh, _ := json.Marshal(known); !bytes.Equal(fresh, kept) {
		_ = atomicfile.WriteBytes(d.sourcesFile(), 0o644, fresh) // the home may be read-only
	}
	for _, e := range d.decisions(nil) {
		if e.Kind == wire.Define && e.Source != nil {
			known.Sources = append(known.Sources, *e.Source)
		}
	}
	known.Sources = slices.DeleteFunc(known.Sources, func(s source.Source) bool { return s.Validate() != nil })
	return source.NewSet(slices.Concat(d.settings.Sources, known.Sources)...), unknown
}

// goesRound reports whether, after err from the mirror, the origin may be asked.
func (d *Downloader) goesRound(err error) bool {
	if !d.settings.DirectFallback || !remote.Away(err) {
		return false
	}
	d.Noticef("Going round the mirror, as direct-fallback allows: %v", err)
	return true
}

// OpenURL starts the download of a URL that the user typed.
func (d *Downloader) OpenURL(ctx context.Context, rawURL string) (io.ReadCloser, error) {
	return d.http.Open(ctx, httpget.Request{URL: rawURL, RedirectHosts: []string{httpget.AnyHost}})
}
