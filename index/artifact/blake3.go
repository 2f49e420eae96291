package artifact

import (
	"encoding/hex"
	"fmt"
)

// Blake3 is a BLAKE3 sum of 256 bits. It is never an identity: it stands beside
// a [Digest] of the same bytes, because it is far quicker to check. The zero value means "not known".
type Blake3 [32]byte

// IsZero reports whether the sum is not known.
func (b Blake3) IsZero() bool { return b == Blake3{} }

// String returns the 64 digits that b3sum prints.
func (b Blake3) String() string { return hex.EncodeToString(b[:]) }

// MarshalText implements [encoding.TextMarshaler]. The zero sum is empty.
func (b Blake3) MarshalText() ([]byte, error) {
	if b.IsZero() {
		return nil, nil
	}
	return hex.AppendEncode(nil, b[:]), nil
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (b *Blake3) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		*b = Blake3{}
		return nil
	}
	sum, err := hex.DecodeString(string(text))
	if err != nil || len(sum) != len(b) {
		return fmt.Errorf("%.80q is not a BLAKE3 sum: write 64 hexadecimal digits", text)
	}
	*b = Blake3(sum)
	return nil
}
