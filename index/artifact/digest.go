// Package artifact holds the values that every part of planton-mirror shares:
// digests, names, records and the four kinds of failure. It needs no
// other module.
package artifact

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
)

// Digest is a SHA-256 sum. The zero value means "not known".
type Digest struct{ sum [sha256.Size]byte }

const digestPrefix = "sha256:"

// NewDigest wraps a finished SHA-256 sum.
func NewDigest(sum [sha256.Size]byte) Digest { return Digest{sum} }

// ParseDigest reads 64 hexadecimal digits, with or without "sha256:" in front.
func ParseDigest(s string) (Digest, error) {
	var d Digest
	digits := strings.TrimPrefix(s, digestPrefix)
	if len(digits) == hex.EncodedLen(sha256.Size) {
		if _, err := hex.Decode(d.sum[:], []byte(digits)); err == nil && !d.IsZero() {
			return d, nil
		}
	}
	return Digest{}, fmt.Errorf("%.80q is not a digest: write sha256: and 64 hexadecimal digits", s)
}

// IsZero reports whether the digest is not known.
func (d Digest) IsZero() bool { return d == Digest{} }

// Sum returns the raw sum.
func (d Digest) Sum() [sha256.Size]byte { return d.sum }

// Hex returns the sum as 64 lower-case digits.
func (d Digest) Hex() string { return hex.EncodeToString(d.sum[:]) }

// String returns "sha256:" and the digits.
func (d Digest) String() string { return digestPrefix + d.Hex() }

// MarshalText implements [encoding.TextMarshaler]. The zero digest is empty.
func (d Digest) MarshalText() ([]byte, error) {
	if d.IsZero() {
		return nil, nil
	}
	return hex.AppendEncode([]byte(digestPrefix), d.sum[:]), nil
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Digest) UnmarshalText(text []byte) (err error) {
	if len(text) == 0 {
		*d = Digest{}
		return nil
	}
	*d, err = ParseDigest(string(text))
	return err
}
