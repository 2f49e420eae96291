package httpget

import "io"

// HeadSize is how much of its start a Body keeps. The first block of a gzip file fits in it.
const HeadSize = 64 << 10

// Head returns the first bytes that were read, unless the download was resumed.
func (b *Body) Head() []byte { return b.head }

func (b *Body) keepHead(read []byte) {
	if b.start == 0 {
		b.head = append(b.head, read[:min(len(read), HeadSize-len(b.head))]...)
	}
}

// Reread returns the same response, read from r, which has buffered some of it.
func (b *Body) Reread(r io.Reader) *Body {
	return &Body{Status: b.Status, Header: b.Header, Size: b.Size, through: r, beneath: b}
}

// Decoded returns the response as r decodes it. That has no known size, and no ETag by which to resume it.
func (b *Body) Decoded(r io.Reader) *Body {
	decoded := b.Reread(r)
	decoded.Size = -1
	decoded.Header = b.Header.Clone()
	decoded.Header.Del("ETag")
	return decoded
}
