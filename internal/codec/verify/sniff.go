package verify

import (
	"bytes"
	"io"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"
)

// sniffSize is how much of a file's start is looked at.
const sniffSize = 512

// IsGzip reports whether data starts as a gzip file does.
func IsGzip(data []byte) bool { return bytes.HasPrefix(data, []byte{0x1F, 0x8B, 0x08}) }

// Inside returns the first bytes that the start of a gzip file decompresses to.
func Inside(head []byte) []byte {
	z := Gunzip(bytes.NewReader(head))
	inside, _ := io.ReadAll(io.LimitReader(z, sniffSize)) // a head is always cut short
	return inside
}

// webPage starts a whole page. A comment or a tag such as <p> may as well start Markdown or XML.
var webPage = regexp.MustCompile(`(?is)^\x{FEFF}?\s*(<\?xml.*?\?>\s*)?(<!--.*?-->\s*)*` +
	`<(!doctype\s+html|html|head|body|script|title|meta)[\s>]`)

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
	packedExtensions = strings.Fields(".gz .tgz .zip .tar .xz .txz .bz2 .zst .7z " +
		".jar .whl .deb .rpm .apk .exe .dll .msi .dmg .pkg .wasm")
)

func hasExtension(asset string, extensions []string) bool {
	return slices.Contains(extensions, strings.ToLower(path.Ext(asset)))
}

func isPacked(asset string) bool { return hasExtension(asset, packedExtensions) }

// isPage reports whether an asset is named as a page is, or as the template of one, such as index.html.tmpl.
func isPage(asset string) bool {
	stem := strings.TrimSuffix(asset, path.Ext(asset))
	isTemplate := hasExtension(stem, pageExtensions) && !isPacked(asset)
	return isTemplate || hasExtension(asset, pageExtensions)
}

// MayHoldTags reports whether an asset's name leaves room for it to start as HTML does.
func MayHoldTags(asset string) bool {
	return isPage(asset) || hasExtension(asset, textExtensions)
}
