package ingest

import (
	"context"
	"io"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/mirror/internal/filecache"
)

// holdBack is how much of an asset a client gets only after the commit. Without
// its last bytes no download can be taken for a success.
const holdBack = 4 << 10

// Stream reads an asset while it fills.
type Stream struct {
	// Size is the exact length.
	Size int64
	// Private is what the record will say.
	Private bool

	fill  *Fill
	spool *filecache.Temp
	file  *filecache.File
}

// Stream waits until the asset can be sent. It returns nil if the fill or ctx
// ended first, or the origin named no length; Wait then has the result.
func (f *Fill) Stream(ctx context.Context) *Stream {
	for {
		p, moved := f.watch()
		if p.spool != nil {
			// The file is gone if the fill is ending.
			if file, err := p.spool.Follow(); err == nil {
				return &Stream{Size: p.size, Private: p.private, fill: f, spool: p.spool, file: file}
			}
		}
		select {
		case <-moved:
		case <-f.done:
			return nil
		case <-ctx.Done():
			return nil
		}
	}
}

// Close releases the stream.
func (s *Stream) Close() error { return s.file.Close() }

var errRestarted = fault.Unavailable("the download from the origin failed or began again")

// Send writes the asset to w as it arrives, calling flush after each part. The
// last bytes follow only if it was committed as the name's bytes and accept agrees.
// After an error the response must be broken off.
func (s *Stream) Send(ctx context.Context, w io.Writer, flush func() error, accept func(artifact.Record) error) error {
	sent, err := s.sendWhileFilling(ctx, w, flush)
	if err != nil {
		return err
	}
	if s.fill.err != nil {
		return s.fill.err
	}
	p, _ := s.fill.watch()
	if p.spool != s.spool || s.fill.winner.Original != s.fill.fetched.Original {
		return errRestarted
	}
	if err := accept(s.fill.winner); err != nil {
		return err
	}
	_, err = io.CopyN(w, s.file.File, s.Size-sent)
	return err
}

// sendWhileFilling sends what arrives, short of the last bytes, until the fill ends. It returns how much that was.
func (s *Stream) sendWhileFilling(ctx context.Context, w io.Writer, flush func() error) (int64, error) {
	var sent int64
	for {
		p, moved := s.fill.watch()
		if p.spool != s.spool {
			return 0, errRestarted
		}
		if ready := min(p.written, s.Size-holdBack); ready > sent {
			if _, err := io.CopyN(w, s.file.File, ready-sent); err != nil {
				return 0, err
			}
			if err := flush(); err != nil {
				return 0, err
			}
			sent = ready
		}
		select {
		case <-moved:
		case <-s.fill.done:
			return sent, nil
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
}
