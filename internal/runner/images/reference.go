package images

import (
	"cmp"
	"regexp"
	"strings"
	"sync"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

const (
	dockerHub     = "docker.io"
	maxNameLength = 255
)

// The grammar is the OCI distribution specification's. Its patterns are compiled at first use, not at each start.
var (
	registryPattern = pattern(`(?i)(WORD(\.WORD)*|\[[0-9a-f:]+\])(:[0-9]+)?`, `[a-z0-9]([a-z0-9-]*[a-z0-9])?`)
	pathPattern     = pattern(`WORD(/WORD)*`, `[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*`)
	tagPattern      = pattern(`\w[\w.-]{0,127}`, "")
	digestPattern   = pattern(`sha256:WORD{64}|sha384:WORD{96}|sha512:WORD{128}`, `[0-9a-f]`)
)

func pattern(expression, word string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(` + strings.ReplaceAll(expression, "WORD", word) + `)$`)
	})
}

// Normalise returns an image's full name, such as docker.io/library/nginx:latest for nginx. With both a tag and a
// digest it keeps the digest, which is what a node pulls: skopeo refuses the two together.
// An error does not quote the text, which may have come from a secret.
func Normalise(image string) (string, error) {
	parsed, err := parseReference(image)
	if err != nil {
		return "", err
	}
	return parsed.String(), nil
}

// reference names an image by its digest if it has one, and otherwise by its tag.
type reference struct{ registry, path, tag, digest string }

func (r reference) String() string {
	if r.digest != "" {
		return r.registry + "/" + r.path + "@" + r.digest
	}
	return r.registry + "/" + r.path + ":" + r.tag
}

// version is the digest, or else the tag.
func (r reference) version() string { return cmp.Or(r.digest, r.tag) }

func parseReference(image string) (reference, error) {
	name, digest, hasDigest := strings.Cut(image, "@")
	registry, rest := splitRegistry(name)
	path, tag, hasTag := strings.Cut(rest, ":")
	if !hasTag {
		tag = "latest"
	}
	switch {
	case !registryPattern().MatchString(registry):
		return reference{}, notReference("its registry must be a host, with or without a port")
	case !pathPattern().MatchString(path):
		return reference{}, notReference("its name must be lower-case letters and digits, joined by . _ - or /")
	case !tagPattern().MatchString(tag):
		return reference{}, notReference("its tag must be a word of 1 to 128 letters, digits, _ . or -")
	case hasDigest && !digestPattern().MatchString(digest):
		return reference{}, notReference("its digest must be sha256: and 64 hexadecimal digits")
	}
	if registry == dockerHub && !strings.Contains(path, "/") {
		path = "library/" + path
	}
	if len(registry+"/"+path) > maxNameLength {
		return reference{}, notReference("its name is too long")
	}
	return reference{registry: registry, path: path, tag: tag, digest: digest}, nil
}

// splitRegistry takes the first part of a name for a registry only where it can be nothing but a host.
func splitRegistry(name string) (registry, rest string) {
	first, rest, hasSlash := strings.Cut(name, "/")
	isHost := first == "localhost" || strings.ContainsAny(first, ".:") || first != strings.ToLower(first)
	if !hasSlash || !isHost {
		return dockerHub, name
	}
	if first == "index.docker.io" {
		return dockerHub, rest
	}
	return first, rest
}

func notReference(why string) error { return fault.Invalid("not an image reference: %s", why) }
