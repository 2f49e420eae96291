package verify

import (
	"bufio"
	"errors"
	"io"

	"github.com/dustin/go-humanize"
	"github.com/klauspost/compress/gzip"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// GunzipContent decompresses all of r into w, and fails unless the result is want.
func GunzipContent(w io.Writer, r io.Reader, want artifact.Blob) error {
	seen := NewHasher()
	if err := Inflate(io.MultiWriter(w, seen), r, want.Size); err != nil {
		return err
	}
	return Match(seen.Blob(), want)
}

// Inflate is GunzipContent for a caller that hashes the result itself.
func Inflate(w io.Writer, r io.Reader, size int64) error {
	tooLong := fault.Corrupt("it decompresses to more than the expected %d bytes", size)
	return gunzip(&bounded{w: w, limit: size, over: tooLong}, bufio.NewReaderSize(r, bufferSize))
}

// gunzipWithin is gunzip that refuses more than limit bytes. It returns how many there were.
func gunzipWithin(w io.Writer, r io.Reader, limit int64) (int64, error) {
	tooLong := fault.Refused("it decompresses to more than the limit of %s", humanize.IBytes(uint64(limit)))
	out := &bounded{w: w, limit: limit, over: tooLong}
	err := gunzip(out, r)
	return out.written, err
}

// gunzip decompresses all of r into w, and reports a cut or damaged stream as corrupt.
func gunzip(w io.Writer, r io.Reader) error { return pump(w, damageReader{Gunzip(r)}) }

// damageReader takes any error of no kind for damage to a gzip file.
type damageReader struct{ r io.Reader }

func (d damageReader) Read(p []byte) (int, error) {
	n, err := d.r.Read(p)
	switch {
	case err == nil, fault.Known(err):
		return n, err
	case errors.Is(err, io.EOF):
		return n, io.EOF
	}
	return n, fault.Corrupt("it is not a whole gzip file: %w", err)
}

// Gunzip returns a reader of all that a gzip file holds. Like gzip(1) it lets
// zeros follow the last member, which is how tar pads an archive to a whole block.
func Gunzip(r io.Reader) io.Reader { return &gzipReader{in: bufio.NewReader(r)} }

type gzipReader struct {
	in       *bufio.Reader
	member   gzip.Reader
	started  bool
	inMember bool
	err      error
}

func (g *gzipReader) Read(p []byte) (n int, err error) {
	for n == 0 && g.err == nil && len(p) > 0 {
		if !g.inMember {
			g.err = g.nextMember()
			continue
		}
		n, g.err = g.member.Read(p)
		if errors.Is(g.err, io.EOF) {
			g.inMember = false
			g.err = nil
		}
	}
	return n, g.err
}

// nextMember returns io.EOF at the end of the file.
func (g *gzipReader) nextMember() error {
	next, err := g.in.Peek(1)
	switch {
	case errors.Is(err, io.EOF) && !g.started:
		return io.ErrUnexpectedEOF
	case err != nil:
		return err
	case next[0] == 0 && g.started:
		return g.skipPadding()
	}
	err = g.member.Reset(g.in)
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	if err != nil {
		return err
	}
	g.member.Multistream(false)
	g.started = true
	g.inMember = true
	return nil
}

func (g *gzipReader) skipPadding() error {
	for {
		b, err := g.in.ReadByte()
		if err != nil {
			return err
		}
		if b != 0 {
			return gzip.ErrHeader
		}
	}
}
