package remote

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/codec/frames"
	"github.com/planton-mirror/planton-mirror/internal/codec/packed"
	"github.com/planton-mirror/planton-mirror/internal/codec/tree"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
)

// fillPatience is how long a mirror may take to answer when it must first get the bytes.
const fillPatience = 15 * time.Minute

// ContentPath returns the route of a record's content, or of something below it.
func ContentPath(r artifact.Record, below string) string {
	return "/v1/content/" + r.Content.Digest.String() + below + "?name=" + url.QueryEscape(r.Name.String())
}

// ItemPath returns the route of an item, or of something below it.
func ItemPath(item wire.Item, below string) string {
	if item.IsFile() {
		below = "/files/" + item.File.Digest.String() + below
	}
	return ContentPath(item.Record, below)
}

// AskPacked is added to an item's route by a caller that decodes with [DecodeContent].
const AskPacked = "&packed=true"

// AskContent completes a request for [ItemPath]. An attempt above zero
// follows wrong bytes: the mirror is asked to check its copy, and then to send it plain.
func AskContent(r httpget.Request, attempt int) httpget.Request {
	r.Patience = fillPatience
	r.Header = r.Header.Clone()
	if attempt > 0 {
		r.Header.Set("Cache-Control", "no-cache")
	}
	if attempt < 2 {
		r.URL += AskPacked
		r.Header.Set("Accept-Encoding", "zstd, gzip")
	}
	return r
}

// DecodeContent writes the content that a response carries, and fails unless it is want.
func DecodeContent(w io.Writer, body io.Reader, header http.Header, want verify.Sums) (verify.Sums, error) {
	return want.Write(w, func(w io.Writer) error {
		switch header.Get("Content-Encoding") {
		case wire.EncodingPacked:
			return packed.Decode(w, body, want.Blob.Size)
		case "zstd":
			return frames.Expand(w, body, want.Blob.Size)
		case "gzip":
			return verify.Inflate(w, body, want.Blob.Size)
		}
		_, err := io.CopyBuffer(w, body, make([]byte, 256<<10))
		return err
	})
}

// Tree returns the list of an archive's files. It is absent if the mirror has none to give.
func (m *Mirror) Tree(ctx context.Context, r artifact.Record) (t tree.Tree, err error) {
	err = m.Try(ctx, ContentPath(r, "/tree"), false, func(req httpget.Request) error {
		req.Patience = fillPatience
		req.Explain = explainOrAbsent
		body, err := m.http.Open(ctx, req)
		if err != nil {
			return err
		}
		defer body.Close()
		m.noteWait(r.Name, saysWaited(body.Header))
		t, err = tree.Read(body, r.Content.Digest)
		if err == nil && !MatchesETag(body.Header, t.Blob()) {
			return fault.Corrupt("the list of files was damaged on its way")
		}
		return err
	})
	return t, err
}

// explainOrAbsent is for a route that a proxy in front of the mirror may not know.
func explainOrAbsent(resp *http.Response) (final bool, err error) {
	final, err = explain(resp)
	if resp.StatusCode == http.StatusNotFound {
		return true, fault.Absent("%s", err.Error())
	}
	return final, err
}

// MatchesETag reports whether a response's bytes are those that the mirror meant to send.
func MatchesETag(header http.Header, got artifact.Blob) bool {
	return strings.TrimPrefix(header.Get("ETag"), "W/") == `"`+got.Digest.String()+`"`
}

// Stream passes use the answer at path, which may take long to begin.
func (m *Mirror) Stream(ctx context.Context, path, encodings string, use func(*httpget.Body) error) error {
	return m.TryDownload(ctx, path, false, func(req httpget.Request) error {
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
