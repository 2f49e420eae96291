// Package frames reads and writes zstd as a run of independent frames, so that
// a download can be decoded on every core while it arrives.
//
// Each frame follows a skippable frame that holds its compressed length, the
// layout of pzstd. Any zstd decoder reads the result.
package frames

import (
	"context"
	"encoding/binary"
	"errors"
	"io"

	"github.com/klauspost/compress/zstd"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

const (
	frameSize = 2 << 20
	// maxPacked allows for a frame that did not compress.
	maxPacked  = frameSize + frameSize/64
	maxWorkers = 4
	// zstdSlack is the room past the end that the decoder's fast path needs, since it copies in blocks.
	zstdSlack = 64
)

// A frame's header is a skippable frame, whose content is the frame's compressed length.
const (
	// headerStart is zstd's magic for a skippable frame, and the size of its content.
	headerStart = "\x50\x2A\x4D\x18" + "\x04\x00\x00\x00"
	lengthAt    = len(headerStart)
	headerSize  = lengthAt + 4
)

// Encode compresses all of r into w, on one core.
func Encode(ctx context.Context, w io.Writer, r io.Reader) error {
	return encode(ctx, w, r, zstd.SpeedBetterCompression)
}

// EncodeQuickly is Encode for when somebody waits.
func EncodeQuickly(ctx context.Context, w io.Writer, r io.Reader) error {
	return encode(ctx, w, r, zstd.SpeedDefault)
}

func encode(ctx context.Context, w io.Writer, r io.Reader, level zstd.EncoderLevel) error {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(level),
		zstd.WithWindowSize(frameSize), zstd.WithEncoderConcurrency(1),
		zstd.WithEncoderCRC(false)) // readers check SHA-256
	if err != nil {
		return err
	}
	plain := make([]byte, frameSize)
	packed := make([]byte, headerSize, maxPacked)
	copy(packed, headerStart)
	for ctx.Err() == nil {
		n, err := io.ReadFull(r, plain)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil && !fault.IsEnd(err) {
			return err
		}
		packed = encoder.EncodeAll(plain[:n], packed[:headerSize])
		binary.LittleEndian.PutUint32(packed[lengthAt:], uint32(len(packed)-headerSize))
		if _, err := w.Write(packed); err != nil {
			return err
		}
	}
	return ctx.Err()
}
