package packed

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	mmap "github.com/edsrzf/mmap-go"
	"github.com/klauspost/compress/zstd"
)

// Encode writes all of file to w, on one core. It proves each block by decoding it.
// The file is mapped, and must not change meanwhile.
func Encode(ctx context.Context, w io.Writer, file *os.File) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("cannot pack %s: it is not a regular file", file.Name())
	}
	if info.Size() == 0 { // which cannot be mapped
		return encode(ctx, w, nil)
	}
	data, err := mmap.Map(file, mmap.RDONLY, 0)
	if err != nil {
		return fmt.Errorf("cannot map %s: %w", file.Name(), err)
	}
	err = encode(ctx, w, data)
	return errors.Join(err, data.Unmap())
}

func encode(ctx context.Context, w io.Writer, data []byte) error {
	e, err := newEncoder(w, data)
	if err != nil {
		return err
	}
	defer e.proof.free()
	if _, err := w.Write(append([]byte(magic), version)); err != nil {
		return err
	}
	for _, whole := range divide(data) {
		for whole.size() > 0 {
			var first part
			first, whole = whole.cut(maxPlain)
			if err := e.write(ctx, first); err != nil {
				return err
			}
		}
	}
	return nil
}

type encoder struct {
	w        io.Writer
	data     []byte
	zstd     *zstd.Encoder
	filtered []byte
	frame    []byte
	proof    *block
}

func newEncoder(w io.Writer, data []byte) (*encoder, error) {
	best, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedBestCompression),
		zstd.WithWindowSize(maxPlain), zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false))
	if err != nil {
		return nil, err
	}
	proof, err := newBlock()
	if err != nil {
		return nil, err
	}
	return &encoder{w: w, data: data, zstd: best, proof: proof}, nil
}

// write encodes a part as one block, or as more if its frame would be too long.
func (e *encoder) write(ctx context.Context, p part) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	e.filtered = append(e.filtered[:0], e.data[p.start:p.end]...)
	p.filter.Apply(e.filtered, int64(p.start))
	e.frame = e.zstd.EncodeAll(e.filtered, e.frame[:0])
	if len(e.frame) > maxStored && p.size() > maxPlain/2 {
		first, rest := p.cut(maxPlain / 2)
		if err := e.write(ctx, first); err != nil {
			return err
		}
		return e.write(ctx, rest)
	}
	h := newHeader(p.filter, p.size(), e.frame)
	if !e.prove(h, p) {
		return fmt.Errorf("the packed block for byte %d does not decode to its content", p.start)
	}
	if _, err := e.w.Write(h[:]); err != nil {
		return err
	}
	_, err := e.w.Write(e.frame)
	return err
}

func (e *encoder) prove(h header, p part) bool {
	e.proof.header = h
	e.proof.offset = int64(p.start)
	e.proof.frame = e.frame
	return h.valid() && e.proof.decode() == nil && bytes.Equal(e.proof.plain, e.data[p.start:p.end])
}
