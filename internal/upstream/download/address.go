// Package download names what a program fetches while it deploys: a file, a Helm chart or index, or a chart in an
// OCI registry. It also holds the list of places that a mirror fetches such things from.
package download

import (
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
)

const (
	httpsScheme = "https"
	ociScheme   = "oci"
	maxAddress  = 2000
)

// Address is where a download is published, in one spelling. It is one of:
//
//	https://HOST/PATH
//	oci://HOST/REPOSITORY:TAG
//	oci://HOST/REPOSITORY@sha256:HEX
//	oci://HOST/REPOSITORY, which stands for the list of its tags
type Address struct {
	scheme, host string
	// path starts with a slash, and is not escaped.
	path string
	// reference is an OCI tag or digest.
	reference string
}

var (
	ociRepository = regexp.MustCompile(`^(/[a-z0-9]+([._-]+[a-z0-9]+)*)+$`)
	ociTag        = regexp.MustCompile(`^\w[\w.-]{0,127}$`)
)

// Parse reads an address. It refuses a password and a query, which may be secrets, and a path that
// a server could read as another.
func Parse(text string) (Address, error) {
	u, err := url.Parse(text)
	if err != nil || len(text) > maxAddress {
		return Address{}, refusal(text, "it is not a URL")
	}
	switch {
	case u.Scheme != httpsScheme && u.Scheme != ociScheme:
		return Address{}, refusal(text, "it must start with https:// or oci://")
	case u.User != nil, u.RawQuery != "", u.ForceQuery:
		return Address{}, refusal(text, "it has a user name or a query, and only public files are carried")
	case !isPlainPath(u):
		return Address{}, refusal(text, "its path is empty, or has an escaped slash, a dot segment or a ; or %")
	}
	host, ok := ParseHost(u.Host)
	if !ok {
		return Address{}, refusal(text, "its host is not a DNS name or an IPv4 address")
	}
	if u.Scheme == httpsScheme {
		return Address{scheme: httpsScheme, host: host, path: u.Path}, nil
	}
	repository, reference, ok := splitOCI(u.Path)
	if !ok {
		return Address{}, refusal(text, "write oci://HOST/REPOSITORY:TAG, with the repository in lower case")
	}
	return Address{scheme: ociScheme, host: registryHost(host), path: repository, reference: reference}, nil
}

func refusal(text, reason string) error {
	return fault.Invalid("%.200s cannot be mirrored: %s", httpget.Redact(text), reason)
}

func isPlainPath(u *url.URL) bool {
	isOdd := func(r rune) bool { return r < ' ' || r == 0x7f || strings.ContainsRune(`\;%`, r) }
	if strings.ContainsFunc(u.Path, isOdd) || strings.Contains(strings.ToLower(u.RawPath), "%2f") {
		return false
	}
	return len(u.Path) > 1 && path.Clean(u.Path) == u.Path
}

func splitOCI(text string) (repository, reference string, ok bool) {
	text, digest, hasDigest := strings.Cut(text, "@")
	repository, tag, hasTag := strings.Cut(text, ":")
	if !ociRepository.MatchString(repository) || hasTag && !ociTag.MatchString(tag) {
		return "", "", false
	}
	if !hasDigest {
		return repository, tag, true
	}
	parsed, err := artifact.ParseDigest(digest)
	return repository, digest, err == nil && parsed.String() == digest
}

func (a Address) String() string {
	switch {
	case a.IsZero():
		return ""
	case !a.IsOCI():
		return (&url.URL{Scheme: a.scheme, Host: a.host, Path: a.path}).String()
	case a.reference == "":
		return "oci://" + a.host + a.path
	case a.Digest().IsZero():
		return "oci://" + a.host + a.path + ":" + a.reference
	}
	return "oci://" + a.host + a.path + "@" + a.reference
}

// IsZero reports whether the address is unset.
func (a Address) IsZero() bool { return a == Address{} }

// Host returns the host in lower case, with its port unless that is 443.
func (a Address) Host() string { return a.host }

// Path returns the path, or the OCI repository, with a slash in front and no escapes.
func (a Address) Path() string { return a.path }

// IsOCI reports whether the address is in a registry.
func (a Address) IsOCI() bool { return a.scheme == ociScheme }

// Reference returns an OCI tag or digest. It is empty for a list of tags.
func (a Address) Reference() string { return a.reference }

// Digest returns the digest of the manifest that an OCI address names, or zero.
func (a Address) Digest() artifact.Digest {
	if !strings.Contains(a.reference, ":") {
		return artifact.Digest{}
	}
	digest, _ := artifact.ParseDigest(a.reference) // checked by Parse
	return digest
}

// Tags returns the list of tags in an OCI address's repository.
func (a Address) Tags() Address {
	a.reference = ""
	return a
}

// IsIndex reports whether the address is that of a chart repository's index.
func (a Address) IsIndex() bool { return !a.IsOCI() && path.Base(a.path) == IndexFile }

// IndexFile is the list of charts in a repository.
const IndexFile = "index.yaml"

// IndexOf returns the address of a chart repository's index.
func IndexOf(repository string) (Address, error) {
	u, err := url.Parse(repository)
	if err != nil {
		return Address{}, refusal(repository, "it is not a URL")
	}
	return Parse(u.JoinPath(IndexFile).String())
}

// IndexesAbove returns where an index could be in a file's folder and in each one above it, the nearest first.
func (a Address) IndexesAbove() (indexes []Address) {
	for folder := a.path; folder != "/"; {
		folder = path.Dir(folder)
		indexes = append(indexes, Address{scheme: httpsScheme, host: a.host, path: path.Join(folder, IndexFile)})
	}
	return indexes
}

// MarshalText implements [encoding.TextMarshaler].
func (a Address) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (a *Address) UnmarshalText(text []byte) (err error) {
	if len(text) == 0 {
		*a = Address{}
		return nil
	}
	*a, err = Parse(string(text))
	return err
}
