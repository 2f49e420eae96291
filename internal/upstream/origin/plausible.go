package origin

import (
	"regexp"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/assetkind"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
)

var (
	programName = regexp.MustCompile(`^pulumi-.+_(linux|darwin|windows)_[a-z0-9]+(\.exe)?(\.gz)?$`)
	// document starts JSON or XML, and storageError an error of S3 or of a store like it.
	document     = regexp.MustCompile(`^\s*(\{\s*"[\w-]+"\s*:|<\?xml\s|<Error>)`)
	storageError = regexp.MustCompile(`^\s*(<\?xml[^>]*>\s*)?<Error>\s*<Code>`)

	errDocument = fault.Corrupt("it is a JSON or XML message, perhaps an error from the origin or a proxy")
)

// isProgram reports whether a name promises a program, gzipped or not, by naming the platform that it runs on.
func isProgram(name artifact.Name) bool { return programName.MatchString(name.Asset()) }

// checkPlausible refuses an answer that no digest vouches for and that cannot be what its name says.
func checkPlausible(name artifact.Name, body *httpget.Body) error {
	head := body.Head()
	if !verify.MayHoldTags(name.Asset()) {
		if strings.HasPrefix(body.Header.Get("Content-Type"), "text/html") && verify.LooksLikeHTML(head) {
			return fault.Corrupt("it is an HTML page, perhaps from a proxy or a login screen")
		}
		if storageError.Match(head) {
			return errDocument
		}
	}
	if isProgram(name) && document.Match(head) {
		return errDocument
	}
	return checkInsideGzip(name, head)
}

// checkInsideGzip finds what a cache leaves when it drops a compressed answer's header. It looks into
// tarballs and into the gzips of Pulumi's engine. Anybody else's may hold anything.
func checkInsideGzip(name artifact.Name, head []byte) error {
	kind := assetkind.Of(name)
	isTarball := kind == assetkind.Tarball
	isPulumiGzip := kind.Gzipped() && strings.HasPrefix(name.Asset(), "pulumi-")
	if !isTarball && !isPulumiGzip {
		return nil
	}
	inside := verify.Inside(head)
	if verify.IsGzip(inside) {
		return fault.Corrupt("it is gzipped twice: check the origin, and any proxy in front of it")
	}
	if verify.LooksLikeHTML(inside) {
		return fault.Corrupt("it is a gzipped HTML page, perhaps from a proxy or a login screen")
	}
	if (isTarball || isProgram(name)) && document.Match(inside) {
		return errDocument
	}
	return nil
}
