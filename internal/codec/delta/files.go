package delta

import (
	"context"
	"errors"
	"io"
	"os"

	mmap "github.com/edsrzf/mmap-go"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// mapped calls use with a file's bytes, which the kernel pages in and can drop again.
func mapped(f *os.File, use func([]byte) error) error {
	data, err := mmap.Map(f, mmap.RDONLY, 0)
	if err != nil {
		return fault.Corrupt("cannot map %s: %w", f.Name(), err)
	}
	err = use(data)
	return errors.Join(err, data.Unmap())
}

// mappedOrEmpty is mapped for a file that may be empty, which no system maps.
func mappedOrEmpty(f *os.File, use func([]byte) error) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if info.Size() == 0 {
		return use(nil)
	}
	return mapped(f, use)
}

func mappedPair(first, second *os.File, use func(first, second []byte) error) error {
	return mappedOrEmpty(first, func(a []byte) error {
		return mappedOrEmpty(second, func(b []byte) error { return use(a, b) })
	})
}

// ApplyFile is [Apply] with the base in a file.
func ApplyFile(w io.Writer, base *os.File, delta []byte, want artifact.Blob) error {
	return mapped(base, func(data []byte) error { return Apply(w, data, delta, want) })
}

// EncodeFiles is [Encode] for two files. It proves the delta by applying it.
func EncodeFiles(ctx context.Context, h Header, base, target *os.File) (delta []byte, err error) {
	err = mapped(base, func(from []byte) error {
		err := mapped(target, func(to []byte) (err error) {
			delta, err = Encode(ctx, h, from, to)
			return err
		})
		if err != nil {
			return err
		}
		return Apply(io.Discard, from, delta, h.Target)
	})
	return delta, err
}

// Read takes a whole delta to want from r.
func Read(r io.Reader, want artifact.Blob) ([]byte, Header, error) {
	data, err := io.ReadAll(io.LimitReader(r, sizeLimit(min(want.Size, MaxSize))))
	if err != nil {
		return nil, Header{}, err
	}
	h, err := readHeader(data)
	return data, h, err
}
