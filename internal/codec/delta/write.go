package delta

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/delta/relink"
)

// Write writes the version 2 delta from base to target into out, which is an empty file that is
// open for reading and writing. It proves the delta by applying it and comparing with the target.
func Write(ctx context.Context, out *os.File, h Header, base, target *os.File) error {
	if h.Base.Size > MaxSize2 || h.Target.Size > MaxSize2 {
		return fault.Refused("deltas are limited to files of %d MiB", MaxSize2>>20)
	}
	err := mappedPair(base, target, func(from, to []byte) error {
		if int64(len(from)) != h.Base.Size || int64(len(to)) != h.Target.Size {
			return fault.Corrupt("the files are not the size of %s and %s", h.Base.Digest, h.Target.Digest)
		}
		if _, err := out.Write(h.appendTo(nil, V2)); err != nil {
			return err
		}
		return relink.Encode(ctx, out, from, to)
	})
	if err != nil {
		return err
	}
	proof := &comparer{ctx: ctx, want: io.NewSectionReader(target, 0, h.Target.Size)}
	return Rebuild(proof, base, out, h.Target.Size)
}

// comparer is a writer that accepts only what its reader holds.
type comparer struct {
	ctx    context.Context
	want   io.Reader
	buffer []byte
}

func (c *comparer) Write(got []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	if len(c.buffer) < len(got) {
		c.buffer = make([]byte, len(got))
	}
	want := c.buffer[:len(got)]
	if _, err := io.ReadFull(c.want, want); err != nil {
		return 0, fmt.Errorf("cannot read the target: %w", err)
	}
	if !bytes.Equal(got, want) {
		return 0, errors.New("the new delta does not rebuild its target: please report this")
	}
	return len(got), nil
}
