// Package frames reads and writes zstd as a run of independent frames, so that
// a download can be decoded on every core while it arrives.
//
// Each frame follows a skippable frame that holds its compressed length, the
// layout of pzstd. Any zstd decoder reads the result.
package frames

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/klauspost/compress/zstd"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
)

const (
	frameSize = 2 << 20
	// maxPacked allows for a frame that did not compress.
	maxPacked  = frameSize + frameSize/64
	skipMagic  = 0x184D2A50
	headerSize = 12
	maxWorkers = 4
)

// Encode compresses all of r into w, on one core.
func Encode(ctx context.Context, w io.Writer, r io.Reader) error {
	enc, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedBetterCompression), zstd.WithWindowSize(frameSize),
		zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false)) // readers check SHA-256
	if err != nil {
		return err
	}
	plain, packed := make([]byte, frameSize), make([]byte, headerSize, maxPacked)
	binary.LittleEndian.PutUint32(packed, skipMagic)
	binary.LittleEndian.PutUint32(packed[4:], 4)
	for ctx.Err() == nil {
		n, err := io.ReadFull(r, plain)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil && !isShort(err) {
			return err
		}
		packed = enc.EncodeAll(plain[:n], packed[:headerSize])
		binary.LittleEndian.PutUint32(packed[8:], uint32(len(packed)-headerSize))
		if _, err := w.Write(packed); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// isShort tells the end of the input from a transport's failure that wraps the same error.
func isShort(err error) bool {
	return !fault.Known(err) && (errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF))
}

type frame struct {
	packed, plain []byte
	decoded       chan error
}

// Decode decompresses all of r into w, and fails unless the result is want.
// The input is not trusted: memory is fixed, and output stops at want.Size.
func Decode(w io.Writer, r io.Reader, want artifact.Blob) error {
	workers := min(runtime.GOMAXPROCS(0), maxWorkers)
	dec, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(workers), zstd.WithDecodeAllCapLimit(true),
		zstd.WithDecoderMaxMemory(2*frameSize))
	if err != nil {
		return err
	}
	defer dec.Close()

	free, queued := make(chan *frame, workers+2), make(chan *frame, workers+2)
	for range cap(free) {
		free <- &frame{decoded: make(chan error, 1)}
	}
	var stop atomic.Bool
	var readErr error
	go func() {
		defer close(queued)
		for f := <-free; !stop.Load(); f = <-free {
			if readErr = f.read(r); readErr != nil {
				return
			}
			go func() { f.decoded <- f.decode(dec) }()
			queued <- f
		}
	}()

	seen, left := verify.NewHasher(), want.Size
	for f := range queued {
		if err = cmp.Or(err, <-f.decoded); err == nil {
			if left -= int64(len(f.plain)); left < 0 {
				err = fault.Corrupt("the zstd stream holds more than the expected %d bytes", want.Size)
			} else {
				err = seen.WriteBeside(w, f.plain)
			}
		}
		stop.Store(err != nil)
		free <- f
	}
	if err == nil && !errors.Is(readErr, errEnd) {
		err = readErr
	}
	return cmp.Or(err, verify.Match(seen.Blob(), want))
}

var errEnd = errors.New("no more frames")

func (f *frame) read(r io.Reader) error {
	var header [headerSize]byte
	n, err := io.ReadFull(r, header[:])
	if n == 0 && isShort(err) {
		return errEnd
	}
	if err == nil {
		size := int(binary.LittleEndian.Uint32(header[8:]))
		if binary.LittleEndian.Uint64(header[:]) != 4<<32|skipMagic || size > maxPacked {
			return fault.Corrupt("the zstd stream has a damaged frame header")
		}
		f.packed = slices.Grow(f.packed[:0], size)[:size]
		_, err = io.ReadFull(r, f.packed)
	}
	if isShort(err) {
		return fault.Corrupt("the zstd stream is cut short")
	}
	return err
}

func (f *frame) decode(dec *zstd.Decoder) (err error) {
	// The decoder's fast path copies in blocks, and needs room past the end.
	if f.plain, err = dec.DecodeAll(f.packed, slices.Grow(f.plain[:0], frameSize+64)); err != nil || len(f.plain) == 0 {
		return fault.Corrupt("the zstd stream has a damaged frame")
	}
	return nil
}
