package remote

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/codec/delta"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
)

// DeltaRequest asks for the smallest delta that the mirror has, or can make in time.
type DeltaRequest struct {
	Target wire.Item
	// Bases are what the caller holds, the likeliest first.
	Bases []wire.Item
	// Patient, which needs the admin scope, has the mirror take as long as it needs.
	Patient bool
	// Newest is the last version of the format that the caller reads.
	Newest delta.Version
}

func (r DeltaRequest) path() string {
	path := fmt.Sprintf("%s&patient=%t&version=%d", ItemPath(r.Target, "/delta"), r.Patient, r.Newest)
	for _, base := range r.Bases {
		path += "&base=" + base.Place().String()
	}
	return path
}

// ErrNoDelta is the answer of a mirror that has none.
var ErrNoDelta = fault.Absent("the mirror has no delta")

// deltaPatience is above the longest that a mirror has a client wait for a delta to be made.
const deltaPatience = time.Minute

// Delta passes use a delta, and the base that it starts from. Reading it to its end fails if it is damaged.
// use is called again, for another of the mirror's addresses, if a transfer breaks off.
func (m *Mirror) Delta(ctx context.Context, r DeltaRequest, use func(base wire.Item, body io.Reader) error) error {
	if len(r.Bases) == 0 {
		return ErrNoDelta
	}
	return m.TryDownload(ctx, r.path(), !r.Patient, func(req httpget.Request) error {
		req.Patience = deltaPatience
		if r.Patient {
			req.Patience = fillPatience
		}
		body, err := m.http.Open(ctx, req)
		if err != nil {
			return err
		}
		defer body.Close()
		if body.Status == http.StatusNoContent {
			m.noteWait(r.Target.Record.Name, saysWaited(body.Header))
			return ErrNoDelta
		}
		in := bufio.NewReader(newDeltaReader(body, r.Target.Blob()))
		base, err := r.baseOf(in)
		if err != nil {
			return err
		}
		return use(base, in)
	})
}

var errBadDelta = fault.Corrupt("the mirror sent a damaged delta, or one from another base")

// headerRoom is more than a delta's header takes.
const headerRoom = 256

// baseOf says which of the bases a delta starts from, and reads none of it.
func (r DeltaRequest) baseOf(in *bufio.Reader) (wire.Item, error) {
	head, err := in.Peek(headerRoom)
	if err != nil && !errors.Is(err, io.EOF) {
		return wire.Item{}, err
	}
	h, version, err := delta.ReadHeader(bytes.NewReader(head))
	if err != nil {
		return wire.Item{}, err
	}
	i := slices.IndexFunc(r.Bases, func(base wire.Item) bool { return base.Blob() == h.Base })
	if i < 0 || h.Target != r.Target.Blob() || version > r.Newest {
		return wire.Item{}, errBadDelta
	}
	return r.Bases[i], nil
}

// deltaReader ends with an error unless its bytes are those that the ETag names.
type deltaReader struct {
	body   io.Reader
	header http.Header
	seen   *verify.Hasher
}

// newDeltaReader stops at more than any delta to target that is worth sending.
func newDeltaReader(body *httpget.Body, target artifact.Blob) *deltaReader {
	return &deltaReader{body: io.LimitReader(body, target.Size+64<<10), header: body.Header, seen: verify.NewHasher()}
}

func (d *deltaReader) Read(p []byte) (int, error) {
	n, err := d.body.Read(p)
	_, _ = d.seen.Write(p[:n]) // a hash cannot fail
	if err == io.EOF && !MatchesETag(d.header, d.seen.Blob()) {
		return n, errBadDelta
	}
	return n, err
}
