package artifact

import (
	"fmt"
	"strings"
)

// Name says where an asset was published: its source, tag and file name.
// A Name that is not zero has been validated. Its source and asset are safe as
// path elements; its tag is too, once its slashes are escaped.
type Name struct{ source, tag, asset string }

const (
	maxSourcePart = 100
	maxTag        = 128
	maxAsset      = 180
)

// NewName validates the three parts. The source is OWNER/REPO in any case.
func NewName(source, tag, asset string) (Name, error) {
	owner, repo, _ := strings.Cut(source, "/")
	if !isElement(owner, maxSourcePart, "") || !isElement(repo, maxSourcePart, "") {
		return Name{}, fmt.Errorf("%.80q is not a source: write OWNER/REPO with letters, digits and . _ -", source)
	}
	for part := range strings.SplitSeq(tag, "/") {
		if len(tag) > maxTag || strings.Count(tag, "/") > 8 || !isElement(part, maxTag, "+@") {
			return Name{}, fmt.Errorf("%.80q is not a tag: use up to %d letters, digits and . _ - + @ /, as in v0.6.30", tag, maxTag)
		}
	}
	if !isElement(asset, maxAsset, "+@~") {
		return Name{}, fmt.Errorf("%.80q is not an asset name: use up to %d letters, digits and . _ - + @ ~", asset, maxAsset)
	}
	return Name{strings.ToLower(source), tag, asset}, nil
}

// ParseName reads the form that [Name.String] writes: OWNER/REPO/TAG/ASSET.
func ParseName(s string) (Name, error) {
	owner, rest, _ := strings.Cut(s, "/")
	repo, rest, _ := strings.Cut(rest, "/")
	last := strings.LastIndexByte(rest, '/')
	if last < 0 {
		return Name{}, fmt.Errorf("%.80q is not a name: write OWNER/REPO/TAG/ASSET", s)
	}
	return NewName(owner+"/"+repo, rest[:last], rest[last+1:])
}

// isElement refuses what could climb out of a folder, hide in one, pass for a
// command's option, or lose its last character on Windows.
func isElement(s string, limit int, extra string) bool {
	if s == "" || len(s) > limit || s[0] == '.' || s[0] == '-' || s[len(s)-1] == '.' || strings.Contains(s, "..") {
		return false
	}
	for _, c := range []byte(s) {
		plain := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '.' || c == '_' || c == '-'
		if !plain && strings.IndexByte(extra, c) < 0 {
			return false
		}
	}
	return true
}

// Source returns OWNER/REPO in lower case.
func (n Name) Source() string { return n.source }

// Tag returns the release's tag. It may hold slashes.
func (n Name) Tag() string { return n.tag }

// Asset returns the published file name.
func (n Name) Asset() string { return n.asset }

// IsZero reports whether the name is unset.
func (n Name) IsZero() bool { return n == Name{} }

// Compressed reports whether the asset is one gzipped file, whose content is
// what it decompresses to. Any other asset, a .tar.gz included, is its own content.
func (n Name) Compressed() bool {
	return strings.HasSuffix(n.asset, ".gz") && !strings.HasSuffix(n.asset, ".tar.gz")
}

// String returns OWNER/REPO/TAG/ASSET, or nothing for the zero name.
func (n Name) String() string {
	if n.IsZero() {
		return ""
	}
	return n.source + "/" + n.tag + "/" + n.asset
}

// MarshalText implements [encoding.TextMarshaler].
func (n Name) MarshalText() ([]byte, error) { return []byte(n.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (n *Name) UnmarshalText(text []byte) (err error) {
	if *n = (Name{}); len(text) > 0 {
		*n, err = ParseName(string(text))
	}
	return err
}
