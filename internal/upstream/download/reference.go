package download

import (
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
)

// Validators let an origin say that an answer still holds, without sending it again.
type Validators struct {
	ETag         string `json:"etag,omitempty"`
	LastModified string `json:"lastModified,omitempty"`
}

// Reference says what an address that moves gave at a time. Of those for one address, the newest counts.
type Reference struct {
	URL        Address       `json:"url"`
	Name       artifact.Name `json:"name"`
	Time       time.Time     `json:"time"`
	Validators Validators    `json:"validators,omitzero"`
}

// IsValid reports whether the address moves, and can give the name.
func (r Reference) IsValid() bool { return !r.URL.IsZero() && r.URL.Moves() && r.URL.Gives(r.Name) }

// Key returns what the address's references are filed under.
func (a Address) Key() string {
	sum := sha256.Sum256([]byte(a.String()))
	return hex.EncodeToString(sum[:16])
}

// At returns the address of a manifest in an OCI address's repository.
func (a Address) At(manifest artifact.Digest) Address {
	a.reference = manifest.String()
	return a
}

// IsList reports whether the address is an index or a list of tags, whose old versions nobody pins.
func (a Address) IsList() bool { return a.IsIndex() || a.IsOCI() && a.reference == "" }

// IsName reports whether a name is a download's.
func IsName(name artifact.Name) bool {
	_, ok := KindOfSource(name.Source())
	return ok
}

// AddressOf returns where a download's record says that it was published.
func AddressOf(r artifact.Record) (_ Address, ok bool) {
	if !IsName(r.Name) {
		return Address{}, false
	}
	address, err := Parse(r.From)
	if err != nil || !address.Gives(r.Name) {
		return Address{}, false
	}
	return address, true
}

// Fits reports whether a record is one that the address can have: by its name, and by its content if that names it.
func (a Address) Fits(r artifact.Record) bool {
	if !a.Gives(r.Name) || r.Content.Digest.IsZero() || r.Content != r.Original {
		return false
	}
	return a.Kind() != Moving || DigestOf(r.Name) == r.Content.Digest
}

// TagList is a registry's list of a repository's tags, as it is stored and served.
type TagList struct {
	Name string   `json:"name"`
	Tags []string `json:"tags"`
}
