package download

import (
	"crypto/sha256"
	"encoding/hex"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/ident"
)

// Kind is what a download is. It is the first word of its source's name, so stored names depend on it.
type Kind string

// The kinds.
const (
	// Chart is a .tgz with a version in its URL.
	Chart Kind = "chart"
	// File is any other URL with a version in it.
	File Kind = "file"
	// Moving is whatever has no version: an index, a latest URL, a list of tags.
	Moving Kind = "moving"
	// OCIChart is a manifest and its blobs, as one file.
	OCIChart Kind = "oci"
)

// No asset has the suffix of an archive or an executable: those are taken apart, and Helm needs these whole.
var assets = map[Kind]string{Chart: "chart", File: "file", Moving: "file", OCIChart: "chart.tar"}

const (
	hashDigits = 24
	maxLabel   = 40
	// digestTag starts the tag of a name that is made of a digest.
	digestTag = "sha256-"
)

const semanticVersion = `v?\d+\.\d+\.\d+(?:[-+][0-9A-Za-z.+-]+)?`

var (
	chartFile     = regexp.MustCompile(`^(.+?)-(` + semanticVersion + `)\.tgz$`)
	versionFolder = regexp.MustCompile(`^(?:` + semanticVersion + `|[0-9a-f]{40})$`)
	versionInFile = regexp.MustCompile(`[-_](v?\d+\.\d+\.\d+)\.[a-z.]+$`)
	movingFolder  = regexp.MustCompile(`(?i)/(latest|nightly)/`)
	movingVersion = regexp.MustCompile(`(?i)(latest|nightly|snapshot)$`)
	sourceName    = regexp.MustCompile(`^[^/]+/(chart|file|moving|oci)-[a-z0-9-]*-[0-9a-f]{24}$`)
	notInLabel    = regexp.MustCompile(`[^a-z0-9]+`)
)

// Kind returns what the address is taken for, by its spelling alone.
func (a Address) Kind() Kind {
	switch {
	case a.IsOCI() && a.reference != "":
		return OCIChart
	case a.Version() == "":
		return Moving
	case strings.HasSuffix(a.path, ".tgz"):
		return Chart
	}
	return File
}

// Moves reports whether the address may give other bytes tomorrow, so that it must be asked again.
func (a Address) Moves() bool { return a.Version() == "" && a.Digest().IsZero() }

// Version returns the version in a URL: that of a chart's file name, else the last folder that is a version or
// a commit, else that in any file name. It is empty if there is none, or if the URL says that it moves.
func (a Address) Version() string {
	if a.IsOCI() || a.IsIndex() || movingFolder.MatchString(a.path) {
		return ""
	}
	version := findVersion(a.path)
	if _, err := ident.ParseTag(version); err != nil || movingVersion.MatchString(version) {
		return ""
	}
	return version
}

func findVersion(urlPath string) string {
	folder, file := path.Split(urlPath)
	if match := chartFile.FindStringSubmatch(file); match != nil {
		return match[2]
	}
	for _, segment := range slices.Backward(strings.Split(folder, "/")) {
		if versionFolder.MatchString(segment) {
			return segment
		}
	}
	if match := versionInFile.FindStringSubmatch(file); match != nil {
		return match[1]
	}
	return ""
}

// Source returns the source of the address's names: HOST/KIND-LABEL-HASH. All versions of one thing share it.
// The hash is of the address without its version or tag, and the label is only for people.
func (a Address) Source() string {
	series := a.Tags().String()
	label := path.Base(a.path)
	if version := a.Version(); version != "" {
		series = a.scheme + "://" + a.host + strings.ReplaceAll(a.path, version, "\x00")
		label = strings.ReplaceAll(strings.TrimSuffix(label, ".tgz"), version, "")
	}
	label = notInLabel.ReplaceAllString(strings.ToLower(label), "-")
	label = strings.Trim(label[:min(len(label), maxLabel)], "-")
	sum := sha256.Sum256([]byte(series))
	owner := strings.ReplaceAll(a.host, ":", "_")
	return owner + "/" + string(a.Kind()) + "-" + label + "-" + hex.EncodeToString(sum[:])[:hashDigits]
}

// FixedName returns the name of an address that does not move.
func (a Address) FixedName() (_ artifact.Name, ok bool) {
	if a.Moves() {
		return artifact.Name{}, false
	}
	return a.NameOf(a.Digest()), true
}

// NameOf returns the name of what the address gave. digest is that of an OCI chart's manifest, or of the bytes
// of a moving reference. A URL with a version needs none.
func (a Address) NameOf(digest artifact.Digest) artifact.Name {
	tag := a.Version()
	if tag == "" {
		tag = digestTag + digest.Hex()
	}
	name, _ := artifact.NewName(a.Source(), tag, assets[a.Kind()]) // each part is made of safe characters
	return name
}

// Gives reports whether a name is one that the address can have.
func (a Address) Gives(name artifact.Name) bool {
	if fixed, ok := a.FixedName(); ok {
		return name == fixed
	}
	digest := DigestOf(name)
	return !digest.IsZero() && name == a.NameOf(digest)
}

// DigestOf returns the digest that a download's name is made of, or zero.
func DigestOf(name artifact.Name) artifact.Digest {
	digits, ok := strings.CutPrefix(name.Tag(), digestTag)
	if !ok {
		return artifact.Digest{}
	}
	digest, _ := artifact.ParseDigest(digits) // zero if it is none
	return digest
}

// KindOfSource reports whether a source is that of downloads. No origin can be asked for such a name: it takes the URL.
func KindOfSource(source string) (_ Kind, ok bool) {
	match := sourceName.FindStringSubmatch(source)
	if match == nil {
		return "", false
	}
	return Kind(match[1]), true
}
