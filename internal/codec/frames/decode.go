package frames

import (
	"encoding/binary"
	"errors"
	"io"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/klauspost/compress/zstd"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
)

// Decode decompresses all of r into w, and fails unless the result is want.
// The input is not trusted: memory is fixed, and output stops at want.Size.
func Decode(w io.Writer, r io.Reader, want artifact.Blob) error {
	_, err := verify.Sums{Blob: want}.Write(w, func(w io.Writer) error { return Expand(w, r, want.Size) })
	return err
}

// Expand is Decode for a caller that checks the result itself.
func Expand(w io.Writer, r io.Reader, size int64) error {
	workers := min(runtime.GOMAXPROCS(0), maxWorkers)
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(workers), zstd.WithDecodeAllCapLimit(true),
		zstd.WithDecoderMaxMemory(2*frameSize))
	if err != nil {
		return err
	}
	defer decoder.Close()

	p := newPipeline(workers + 2) // and one frame that is being read, and one that is being written
	defer p.stop()
	go p.readFrames(r, decoder)

	left := size
	for f := range p.queued {
		if err := <-f.decoded; err != nil {
			return err
		}
		left -= int64(len(f.plain))
		if left < 0 {
			return fault.Corrupt("the zstd stream holds more than the expected %d bytes", size)
		}
		if _, err := w.Write(f.plain); err != nil {
			return err
		}
		p.free <- f
	}
	if !errors.Is(p.readErr, errEnd) {
		return p.readErr
	}
	return nil
}

// pipeline passes a fixed number of frames round, from a reader through the decoders to a writer.
type pipeline struct {
	all     []*frame
	free    chan *frame
	queued  chan *frame // in the order of the stream, and perhaps still being decoded
	stopped atomic.Bool
	readErr error // why the reader ended, once queued is closed
}

func newPipeline(frames int) *pipeline {
	p := &pipeline{free: make(chan *frame, frames), queued: make(chan *frame, frames)}
	for range frames {
		f := idleFrames.Get().(*frame)
		f.decoded = make(chan error, 1)
		p.all = append(p.all, f)
		p.free <- f
	}
	return p
}

func (p *pipeline) readFrames(r io.Reader, decoder *zstd.Decoder) {
	defer close(p.queued)
	for f := range p.free {
		if p.stopped.Load() {
			return
		}
		if err := f.read(r); err != nil {
			p.readErr = err
			return
		}
		go func() { f.decoded <- f.decode(decoder) }()
		p.queued <- f
	}
}

// stop returns when nothing uses the input or the decoder any more.
func (p *pipeline) stop() {
	p.stopped.Store(true)
	close(p.free)
	for f := range p.queued {
		<-f.decoded //nolint:errcheck // the frame is no longer wanted
	}
	for _, f := range p.all {
		idleFrames.Put(f)
	}
}

type frame struct {
	packed, plain []byte
	decoded       chan error
}

// idleFrames lets one download after another use the same buffers.
var idleFrames = sync.Pool{New: func() any { return new(frame) }}

var errEnd = errors.New("no more frames")

func (f *frame) read(r io.Reader) error {
	var header [headerSize]byte
	n, err := io.ReadFull(r, header[:])
	if n == 0 && fault.IsEnd(err) {
		return errEnd
	}
	if err != nil {
		return explainShort(err)
	}
	size := int(binary.LittleEndian.Uint32(header[lengthAt:]))
	if string(header[:lengthAt]) != headerStart || size > maxPacked {
		return fault.Corrupt("the zstd stream has a damaged frame header")
	}
	f.packed = slices.Grow(f.packed[:0], size)[:size]
	_, err = io.ReadFull(r, f.packed)
	return explainShort(err)
}

func explainShort(err error) error {
	if fault.IsEnd(err) {
		return fault.Corrupt("the zstd stream is cut short")
	}
	return err
}

func (f *frame) decode(decoder *zstd.Decoder) error {
	plain, err := decoder.DecodeAll(f.packed, slices.Grow(f.plain[:0], frameSize+zstdSlack))
	if err != nil || len(plain) == 0 {
		return fault.Corrupt("the zstd stream has a damaged frame")
	}
	f.plain = plain
	return nil
}
