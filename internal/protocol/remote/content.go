package remote

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/codec/delta"
	"github.com/planton-mirror/planton-mirror/internal/codec/frames"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
)

// fillPatience is how long a mirror may take to answer when it must first get the bytes.
const fillPatience = 15 * time.Minute

// ContentPath returns the route of a record's content, or of something below it.
func ContentPath(r artifact.Record, below string) string {
	return "/v1/content/" + r.Content.Digest.String() + below + "?name=" + url.QueryEscape(r.Name.String())
}

// AskContent completes a request for [ContentPath]. An attempt above zero
// follows wrong bytes: the mirror is asked to check its copy, and then to send it plain.
func AskContent(r httpget.Request, attempt int) httpget.Request {
	r.Patience = fillPatience
	r.Header = r.Header.Clone()
	if attempt > 0 {
		r.Header.Set("Cache-Control", "no-cache")
	}
	if attempt < 2 {
		r.Header.Set("Accept-Encoding", "zstd, gzip")
	}
	return r
}

// DecodeContent writes the content that a response carries, and fails unless it is want.
func DecodeContent(w io.Writer, body io.Reader, header http.Header, want artifact.Blob) error {
	switch header.Get("Content-Encoding") {
	case "zstd":
		return frames.Decode(w, body, want)
	case "gzip":
		return verify.GunzipContent(w, body, want)
	}
	_, err := io.CopyBuffer(w, verify.Reader(body, want), make([]byte, 256<<10))
	return err
}

// Delta returns the smallest delta that the mirror has, or can make in time, to
// a record's content from one of bases. It is nil if there is none. With
// patient, which needs the admin scope, the mirror takes as long as it needs.
func (m *Mirror) Delta(
	ctx context.Context, r artifact.Record, bases []artifact.Record, patient bool,
) (data []byte, base artifact.Record, err error) {
	path := ContentPath(r, "/delta") + "&patient=" + strconv.FormatBool(patient)
	for _, b := range bases {
		path += "&base=" + b.Content.Digest.String()
	}
	err = m.Try(ctx, path, !patient, func(req httpget.Request) error {
		if patient {
			req.Patience = fillPatience
		}
		body, err := m.http.Open(ctx, req)
		if err != nil {
			return err
		}
		defer body.Close()
		if body.Status == http.StatusNoContent {
			return nil
		}
		data, base, err = readDelta(body, r.Content, bases)
		return err
	})
	return data, base, err
}

// readDelta reads a delta to want, and says which of the bases it starts from.
func readDelta(body *httpget.Body, want artifact.Blob, bases []artifact.Record) ([]byte, artifact.Record, error) {
	data, h, err := delta.Read(body, want)
	if err != nil {
		return nil, artifact.Record{}, err
	}
	i := slices.IndexFunc(bases, func(b artifact.Record) bool { return b.Content == h.Base })
	if i < 0 || !MatchesETag(body.Header, verify.Bytes(data)) {
		return nil, artifact.Record{}, fault.Corrupt("the mirror sent a damaged delta, or one from another base")
	}
	return data, bases[i], nil
}

// MatchesETag reports whether a response's bytes are those that the mirror meant to send.
func MatchesETag(header http.Header, got artifact.Blob) bool {
	return strings.TrimPrefix(header.Get("ETag"), "W/") == `"`+got.Digest.String()+`"`
}

// Stream passes use the answer at path, which may take long to begin.
func (m *Mirror) Stream(ctx context.Context, path, encodings string, use func(*httpget.Body) error) error {
	return m.Try(ctx, path, false, func(req httpget.Request) error {
		req.Patience = fillPatience
		req.Header.Set("Accept-Encoding", cmp.Or(encodings, "identity"))
		body, err := m.http.Open(ctx, req)
		if err != nil {
			return err
		}
		defer body.Close()
		return use(body)
	})
}
