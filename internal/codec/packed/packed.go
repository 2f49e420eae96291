// Package packed is the smallest encoding of one whole file that is still very quick to decode.
package packed

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"os"

	"github.com/klauspost/compress/zstd"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

const (
	magic     = "PMPACK\x00\x00"
	blockSize = 4 << 20
)

// Encode writes all of file to w.
func Encode(ctx context.Context, w io.Writer, file *os.File) error {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedBetterCompression),
		zstd.WithWindowSize(blockSize), zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false))
	if err != nil {
		return err
	}
	if _, err := io.WriteString(w, magic); err != nil {
		return err
	}
	r := io.NewSectionReader(file, 0, math.MaxInt64)
	plain := make([]byte, blockSize)
	stored := make([]byte, 4)
	for ctx.Err() == nil {
		n, err := io.ReadFull(r, plain)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil && !isShort(err) {
			return err
		}
		stored = encoder.EncodeAll(plain[:n], stored[:4])
		binary.LittleEndian.PutUint32(stored, uint32(len(stored)-4))
		if _, err := w.Write(stored); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// Decode writes the content of all of r to w: exactly size bytes, or an error. It does not hash.
func Decode(w io.Writer, r io.Reader, size int64) error {
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true))
	if err != nil {
		return err
	}
	defer decoder.Close()
	stored, plain := make([]byte, 2*blockSize), make([]byte, blockSize+64)
	if _, err := io.ReadFull(r, stored[:len(magic)]); err != nil {
		return explainShort(err)
	}
	if string(stored[:len(magic)]) != magic {
		return damaged()
	}
	for size > 0 {
		if _, err := io.ReadFull(r, stored[:4]); err != nil {
			return explainShort(err)
		}
		length := binary.LittleEndian.Uint32(stored)
		if length > 2*blockSize {
			return damaged()
		}
		if _, err := io.ReadFull(r, stored[:length]); err != nil {
			return explainShort(err)
		}
		plain, err = decoder.DecodeAll(stored[:length], plain[:0])
		size -= int64(len(plain))
		if err != nil || len(plain) == 0 || size < 0 {
			return damaged()
		}
		if _, err := w.Write(plain); err != nil {
			return err
		}
	}
	_, err = io.ReadFull(r, stored[:1])
	if err == nil {
		return damaged()
	}
	if isShort(err) {
		return nil
	}
	return err
}

func damaged() error { return fault.Corrupt("the packed stream is damaged") }

func explainShort(err error) error {
	if isShort(err) {
		return fault.Corrupt("the packed stream is cut short")
	}
	return err
}

// isShort tells the end of the input from a transport's failure that wraps the same error.
func isShort(err error) bool {
	return !fault.Known(err) && (errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF))
}
