package verify

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
)

// IsGzip reports whether data starts as a gzip file does.
func IsGzip(data []byte) bool { return bytes.HasPrefix(data, []byte{0x1F, 0x8B, 0x08}) }

// Inside returns the first bytes that the start of a gzip file decompresses to.
func Inside(head []byte) []byte {
	inside, _ := io.ReadAll(io.LimitReader(Gunzip(bytes.NewReader(head)), 512)) // a head is always cut short
	return inside
}

// webPage starts a whole page. A comment or a tag such as <p> may as well start Markdown or XML.
var webPage = regexp.MustCompile(`(?is)^\x{FEFF}?\s*(<\?xml.*?\?>\s*)?(<!--.*?-->\s*)*<(!doctype\s+html|html|head|body|script|title|meta)[\s>]`)

// IsWebPage reports whether data starts as an HTML page does.
func IsWebPage(data []byte) bool { return webPage.Match(data) }

// LooksLikeHTML is IsWebPage that takes any common tag or comment for one.
func LooksLikeHTML(data []byte) bool {
	return strings.HasPrefix(http.DetectContentType(data), "text/html")
}

var (
	pageExtensions = strings.Fields(".html .htm .xhtml")
	// textExtensions are those of files that may start with a tag, and that servers may take for HTML.
	textExtensions = strings.Fields(".md .markdown .mdx .txt .rst .xml .svg .tmpl .tpl")
	// packedExtensions are those of formats that are never empty, and never text.
	packedExtensions = strings.Fields(".gz .tgz .zip .tar .xz .txz .bz2 .zst .7z .jar .whl .deb .rpm .apk .exe .dll .msi .dmg .pkg .wasm")
)

func hasExtension(asset string, extensions []string) bool {
	return slices.Contains(extensions, strings.ToLower(path.Ext(asset)))
}

func isPacked(asset string) bool { return hasExtension(asset, packedExtensions) }

// isPage reports whether an asset is named as a page is, or as the template of one, such as index.html.tmpl.
func isPage(asset string) bool {
	stem := strings.TrimSuffix(asset, path.Ext(asset))
	return hasExtension(asset, pageExtensions) || hasExtension(stem, pageExtensions) && !isPacked(asset)
}

// MayHoldTags reports whether an asset's name leaves room for it to start as HTML does.
func MayHoldTags(asset string) bool {
	return isPage(asset) || hasExtension(asset, textExtensions)
}

// Gunzip returns a reader of all that a gzip file holds. Like gzip(1) it lets
// zeros follow the last member, which is how tar pads an archive to a whole block.
func Gunzip(r io.Reader) io.Reader { return &gzipReader{in: bufio.NewReader(r)} }

type gzipReader struct {
	in       *bufio.Reader
	member   gzip.Reader
	started  bool
	inMember bool
	err      error
}

func (g *gzipReader) Read(p []byte) (n int, err error) {
	for n == 0 && g.err == nil && len(p) > 0 {
		if !g.inMember {
			g.err = g.nextMember()
			continue
		}
		n, g.err = g.member.Read(p)
		if errors.Is(g.err, io.EOF) {
			g.inMember, g.err = false, nil
		}
	}
	return n, g.err
}

// nextMember returns io.EOF at the end of the file.
func (g *gzipReader) nextMember() error {
	next, err := g.in.Peek(1)
	switch {
	case errors.Is(err, io.EOF) && !g.started:
		return io.ErrUnexpectedEOF
	case err != nil:
		return err
	case next[0] == 0 && g.started:
		return g.skipPadding()
	}
	if err := g.member.Reset(g.in); errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	} else if err != nil {
		return err
	}
	g.member.Multistream(false)
	g.started, g.inMember = true, true
	return nil
}

func (g *gzipReader) skipPadding() error {
	for {
		b, err := g.in.ReadByte()
		if err != nil {
			return err
		}
		if b != 0 {
			return gzip.ErrHeader
		}
	}
}
