package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/base/units"
	"github.com/planton-mirror/planton-mirror/internal/runner/report"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
)

// stream is one download as it crosses the wire: resumed where an earlier process left off, counted, and shown.
type stream struct {
	http    *httpget.Client
	report  report.Reporter
	label   string
	partial partial

	received int64
}

func (f *Fetcher) newStream(label, dir string) *stream {
	return &stream{http: f.Uplink.HTTP, report: f.Report, label: label, partial: partial{dir: dir}}
}

// resume starts a request where an earlier process left off.
func (s *stream) resume(ctx context.Context, r httpget.Request) (*httpget.Body, error) {
	offset, etag := s.partial.state()
	return s.http.Resume(ctx, r, offset, etag)
}

// read passes consume all of a response's bytes, the kept ones first.
func (s *stream) read(body *httpget.Body, consume func(io.Reader) error) error {
	defer body.Close()
	defer s.report.Progress(s.label, 0, 0)
	whole, done, err := s.partial.join(body, &meter{body: body, stream: s})
	if err != nil {
		return err
	}
	err = consume(whole)
	done()
	if isWrongBytes(err) {
		s.partial.forget()
	}
	return err
}

func isWrongBytes(err error) bool {
	return errors.Is(err, artifact.ErrCorrupt) || errors.Is(err, httpget.ErrChanged)
}

// wasInterrupted reports whether a download that ended with err is worth resuming.
func wasInterrupted(err error) bool {
	return err != nil && (!fault.Known(err) || errors.Is(err, artifact.ErrUnavailable))
}

type meter struct {
	body   *httpget.Body
	stream *stream
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.body.Read(p)
	m.stream.received += int64(n)
	m.stream.report.Progress(m.stream.label, m.body.Offset, m.body.Size)
	return n, err
}

// noteFetched tells the user how many bytes a record took, and how, unless that was as published.
func (f *Fetcher) noteFetched(r artifact.Record, received int64, how string) {
	text := units.Bytes(received) + how
	if saved := r.Original.Size - received; how != "" && saved > 0 {
		percent := math.Floor(1000*float64(saved)/float64(r.Original.Size)) / 10 // never rounded up to 100
		text += fmt.Sprintf(", saving %s of %s (%.1f%%)", units.Bytes(saved), units.Bytes(r.Original.Size), percent)
	}
	what := r.Name.Asset() + " " + r.Name.Tag()
	if address, ok := download.AddressOf(r); ok {
		what = address.String()
	}
	f.Report.Noticef("Fetched %s: %s", what, text)
}
