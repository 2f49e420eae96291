package artifact

import (
	"fmt"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/ident"
)

// Name says where an asset was published: its source, tag and file name.
// A Name that is not zero has been validated. Its source and asset are safe as
// path elements; its tag is too, once its slashes are escaped.
type Name struct{ source, tag, asset string }

// NewName validates the three parts. The source is OWNER/REPO in any case.
func NewName(source, tag, asset string) (Name, error) {
	parsed, err := ident.ParseSource(source)
	if err != nil {
		return Name{}, err
	}
	if _, err := ident.ParseTag(tag); err != nil {
		return Name{}, err
	}
	if err := ident.CheckAsset(asset); err != nil {
		return Name{}, err
	}
	return Name{parsed.String(), tag, asset}, nil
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
	if len(text) == 0 {
		*n = Name{}
		return nil
	}
	*n, err = ParseName(string(text))
	return err
}
