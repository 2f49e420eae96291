package verify

import (
	"bufio"
	"errors"
	"io"

	"github.com/dustin/go-humanize"
	"github.com/klauspost/compress/gzip"
	"golang.org/x/sync/errgroup"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// GunzipContent decompresses all of r into w, and fails unless the result is want.
func GunzipContent(w io.Writer, r io.Reader, want artifact.Blob) error {
	seen := NewHasher()
	err := gunzip(io.MultiWriter(w, seen), bufio.NewReaderSize(r, bufferSize), want.Size)
	if errors.Is(err, artifact.ErrRefused) {
		return fault.Corrupt("it decompresses to more than the expected %d bytes", want.Size)
	}
	if err != nil {
		return err
	}
	return Match(seen.Blob(), want)
}

// gunzip decompresses all of r into w. It refuses more than limit bytes, and
// reports a cut or damaged stream as corrupt.
func gunzip(w io.Writer, r io.Reader, limit int64) error {
	z := Gunzip(r)
	// Inflating takes a whole core, so one buffer is written while the other is filled.
	buf, spare := make([]byte, 2*bufferSize), make([]byte, 2*bufferSize)
	var writing errgroup.Group
	var readErr error
	var total int64
	for readErr == nil {
		var full []byte
		full, readErr = fill(buf, z)
		if err := writing.Wait(); err != nil {
			return err
		}
		total += int64(len(full))
		if total > limit {
			return fault.Refused("it decompresses to more than the limit of %s", humanize.IBytes(uint64(limit)))
		}
		writing.Go(func() error {
			_, err := w.Write(full)
			return err
		})
		buf, spare = spare, buf
	}
	if err := writing.Wait(); err != nil {
		return err
	}
	if fault.Known(readErr) {
		return readErr
	}
	if !errors.Is(readErr, io.EOF) {
		return fault.Corrupt("it is not a whole gzip file: %w", readErr)
	}
	return nil
}

// fill reads until buf is full. Unlike [io.ReadFull] it keeps a clean end apart from a cut stream.
func fill(buf []byte, r io.Reader) ([]byte, error) {
	for filled := 0; filled < len(buf); {
		n, err := r.Read(buf[filled:])
		filled += n
		if err != nil {
			return buf[:filled], err
		}
	}
	return buf, nil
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
