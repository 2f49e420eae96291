package remote

import (
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/frames"
	"github.com/planton-mirror/planton-mirror/internal/httpget"
	"github.com/planton-mirror/planton-mirror/internal/verify"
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
	if r.Patience = fillPatience; attempt > 0 {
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
