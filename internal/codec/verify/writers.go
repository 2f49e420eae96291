package verify

import (
	"io"
	"sync"

	"golang.org/x/sync/errgroup"
)

// beside writes to w, and meanwhile on another core to a hash. Each takes about as long as the other.
type beside struct{ w, hash io.Writer }

// worthACore is the least for which starting a goroutine pays.
const worthACore = 64 << 10

func (b beside) Write(p []byte) (int, error) {
	toHash := func() { _, _ = b.hash.Write(p) } // a hash cannot fail
	if len(p) < worthACore {
		toHash()
		return b.w.Write(p)
	}
	var hashing sync.WaitGroup
	defer hashing.Wait()
	hashing.Go(toHash)
	return b.w.Write(p)
}

// bounded fails with over if it is given more than limit bytes.
type bounded struct {
	w              io.Writer
	written, limit int64
	over           error
}

func (b *bounded) Write(p []byte) (int, error) {
	if b.written+int64(len(p)) > b.limit {
		return 0, b.over
	}
	n, err := b.w.Write(p)
	b.written += int64(n)
	return n, err
}

type pumpBuffer [2 * bufferSize]byte

// pumpBuffers spares an archive of many small files a large allocation for each.
var pumpBuffers = sync.Pool{New: func() any { return new(pumpBuffer) }}

// pump is io.Copy in large pieces. Inflating takes a whole core, so one buffer is written while the other is filled.
func pump(w io.Writer, r io.Reader) error {
	buf, spare := pumpBuffers.Get().(*pumpBuffer), pumpBuffers.Get().(*pumpBuffer)
	defer pumpBuffers.Put(buf)
	defer pumpBuffers.Put(spare)

	var writing errgroup.Group
	var readErr error
	for readErr == nil {
		var full []byte
		full, readErr = fill(buf[:], r)
		if err := writing.Wait(); err != nil {
			return err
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
	if readErr == io.EOF { //nolint:errorlint // a transport's failure may wrap it
		return nil
	}
	return readErr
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
