package origin

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
)

// A server, or a proxy on the way, may compress what it sends although it was asked not to.
// Kept as it came, that would be other bytes than were published, under their name for good.

// plainly returns an Opener that yields an asset's bytes as they were published.
func plainly(open Opener, name artifact.Name) Opener {
	return func(ctx context.Context, r httpget.Request) (*httpget.Body, error) {
		if r.Header == nil {
			r.Header = http.Header{}
		}
		r.Header.Set("Accept-Encoding", "identity")
		body, err := open(ctx, r)
		if err != nil {
			return nil, err
		}
		plain, err := decode(body, name)
		if err != nil {
			body.Close()
			return nil, err
		}
		return plain, nil
	}
}

func decode(body *httpget.Body, name artifact.Name) (*httpget.Body, error) {
	if slices.Contains([]int{http.StatusAccepted, http.StatusNoContent, http.StatusResetContent}, body.Status) {
		text := http.StatusText(body.Status)
		return nil, fault.Unavailable("the origin answered %d %s, without the file", body.Status, text)
	}
	layers, err := gzipLayers(body.Header, path.Ext(name.Asset()))
	if err != nil {
		return nil, err
	}
	if body.Offset > 0 {
		return body, nil // only bytes that needed no decoding are ever resumed
	}
	isGzip := slices.Contains(gzipExtensions, path.Ext(name.Asset()))
	for range layers {
		in := bufio.NewReaderSize(body, httpget.HeadSize)
		head, _ := in.Peek(httpget.HeadSize) // an error comes again on the next read
		// Many servers say this of any gzip file, and a store may say it of anything.
		isTheFileItself := isGzip && !verify.IsGzip(verify.Inside(head))
		if !verify.IsGzip(head) || isTheFileItself {
			return body.Reread(in), nil
		}
		body = body.Decoded(decodingErrors{verify.Gunzip(in)})
	}
	return body, nil
}

var (
	gzipExtensions = strings.Fields(".gz .tgz .gzip .crate .apk .svgz")
	// otherCompressions give the extension of the files that a server may label with each.
	otherCompressions = map[string]string{
		"br": ".br", "zstd": ".zst", "deflate": ".zz", "compress": ".Z", "x-compress": ".Z",
	}
)

const maxGzipLayers = 4

// gzipLayers counts the gzips in Content-Encoding.
// A word that names no compression, such as utf-8, is a common mistake.
func gzipLayers(header http.Header, extension string) (layers int, err error) {
	for word := range strings.SplitSeq(strings.Join(header.Values("Content-Encoding"), ","), ",") {
		word = strings.ToLower(strings.TrimSpace(word))
		if word == "gzip" || word == "x-gzip" {
			layers++
			continue
		}
		if own, compresses := otherCompressions[word]; compresses && own != extension {
			return 0, fault.Corrupt("the origin sent it with Content-Encoding: %s, which was not asked for: "+
				"turn that off there, or in the proxy", word)
		}
	}
	return min(layers, maxGzipLayers), nil
}

// decodingErrors gives a kind to the errors of a decompressor.
type decodingErrors struct{ r io.Reader }

func (d decodingErrors) Read(p []byte) (int, error) {
	n, err := d.r.Read(p)
	if err != nil && !errors.Is(err, io.EOF) && !fault.Known(err) && !errors.Is(err, context.Canceled) {
		err = fault.Corrupt("its Content-Encoding cannot be undone: %w", err)
	}
	return n, err
}
