package packed

import (
	"io"
	"slices"
	"sync/atomic"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// pieceSize is the most in one write. Writing a whole block to a file at once costs the kernel more time.
const pieceSize = 512 << 10

// Decode writes the content of all of r to w, in order and in large pieces: exactly size bytes, or an error.
// It reads, decodes and writes side by side, and returns when it has finished with both r and w.
//
// The input is not trusted: memory is fixed, and output stops at size. A bad stream is corrupt, and an error
// of r or w is returned as it is. Decode notices accidents but not forgery, so the caller must hash the content.
func Decode(w io.Writer, r io.Reader, size int64) error {
	return decodeWithin(&shared, w, r, size)
}

func decodeWithin(memory *budget, w io.Writer, r io.Reader, size int64) error {
	if err := readMagic(r); err != nil {
		return err
	}
	s := &stream{r: r, size: size, account: memory.open(), queued: make(chan *block, mostBlocks)}
	defer s.account.close()
	defer s.stop()
	go func() {
		defer close(s.queued)
		s.readErr = s.readBlocks()
	}()
	for b := range s.queued {
		if err := s.write(w, b); err != nil {
			return err
		}
	}
	return s.readErr
}

func readMagic(r io.Reader) error {
	var start [len(magic) + 1]byte
	if _, err := io.ReadFull(r, start[:]); err != nil {
		return explainShort(err)
	}
	if string(start[:len(magic)]) != magic {
		return fault.Corrupt("this is not a packed stream")
	}
	if start[len(magic)] != version {
		return fault.Corrupt("the packed stream is of version %d, and only %d is known", start[len(magic)], version)
	}
	return nil
}

// stream passes blocks from a reader, through a goroutine each, to a writer.
type stream struct {
	r       io.Reader
	size    int64
	account *account
	queued  chan *block // in the order of the file, and perhaps still being decoded
	stopped atomic.Bool
	readErr error // why the reader ended, once queued is closed
}

func (s *stream) readBlocks() error {
	for offset := int64(0); offset != s.size; {
		b, err := s.account.borrow()
		if err != nil {
			return err
		}
		if err := s.readBlock(b, offset); err != nil {
			s.account.repay(b)
			return err
		}
		offset += b.header.plainSize()
		go func() { b.decoded <- b.decode() }()
		s.queued <- b
	}
	return s.readEnd()
}

func (s *stream) readBlock(b *block, offset int64) error {
	b.offset = offset
	if err := s.fill(b.header[:]); err != nil {
		return explainShort(err)
	}
	if !b.header.valid() {
		return b.damaged()
	}
	if b.header.plainSize() > s.size-offset {
		return s.tooLong()
	}
	b.frame = b.frame[:b.header.storedSize()]
	return explainShort(s.fill(b.frame))
}

func (s *stream) readEnd() error {
	err := s.fill(make([]byte, 1))
	if err == nil {
		return s.tooLong()
	}
	if fault.IsEnd(err) {
		return nil
	}
	return err
}

// fill is io.ReadFull, unless the writer has given up.
func (s *stream) fill(p []byte) error {
	if s.stopped.Load() {
		return io.ErrClosedPipe
	}
	_, err := io.ReadFull(s.r, p)
	return err
}

func (s *stream) tooLong() error {
	return fault.Corrupt("the packed stream holds more than the expected %d bytes", s.size)
}

func (s *stream) write(w io.Writer, b *block) error {
	defer s.account.repay(b)
	if err := <-b.decoded; err != nil {
		return s.fail(err)
	}
	for piece := range slices.Chunk(b.plain, pieceSize) {
		n, err := w.Write(piece)
		if err != nil {
			return s.fail(err)
		}
		if n < len(piece) {
			return s.fail(io.ErrShortWrite)
		}
	}
	return nil
}

// fail stops the reader before a block is repaid, which would wake it to read one more.
func (s *stream) fail(err error) error {
	s.stopped.Store(true)
	return err
}

// stop returns when nothing uses the input or a block any more.
func (s *stream) stop() {
	s.stopped.Store(true)
	for b := range s.queued {
		<-b.decoded //nolint:errcheck // the block is no longer wanted
		s.account.repay(b)
	}
}

func explainShort(err error) error {
	if fault.IsEnd(err) {
		return fault.Corrupt("the packed stream is cut short")
	}
	return err
}
