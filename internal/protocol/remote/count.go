package remote

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
)

// waitedFor is how long after waiting for a name its download still counts as a miss.
const waitedFor = time.Hour

// tally sees to it that the mirror counts one of a download's requests.
type tally struct {
	name artifact.Name
	// taken is set while one request is the one that counts, and stays so once that has been answered.
	taken atomic.Bool
}

type tallyKey struct{}

// OneDownload returns a context whose requests for bytes are together one download of a name.
func OneDownload(ctx context.Context, name artifact.Name) context.Context {
	return context.WithValue(ctx, tallyKey{}, &tally{name: name})
}

type upkeepKey struct{}

// ForUpkeep returns a context whose requests are a mirror's own work, and no client's download.
func ForUpkeep(ctx context.Context) context.Context { return context.WithValue(ctx, upkeepKey{}, true) }

// headerFor returns what every request in a context starts with.
func headerFor(ctx context.Context) http.Header {
	if ctx.Value(upkeepKey{}) == nil {
		return http.Header{}
	}
	return http.Header{wire.HeaderCount: {wire.CountUpkeep}}
}

// TryDownload is Try for a request that brings an asset's bytes, or some of them.
func (m *Mirror) TryDownload(ctx context.Context, path string, once bool, fn func(httpget.Request) error) error {
	t, ok := ctx.Value(tallyKey{}).(*tally)
	if !ok {
		return m.Try(ctx, path, once, fn)
	}
	return m.Try(ctx, path, once, func(req httpget.Request) error {
		if !t.taken.CompareAndSwap(false, true) {
			req.Header.Set(wire.HeaderCount, wire.CountNone)
			return fn(req)
		}
		req.Header.Set(wire.HeaderCount, m.countOf(t.name))
		err := fn(req)
		if err == nil || errors.Is(err, artifact.ErrCorrupt) { // wrong bytes were sent too
			m.waited.Forget(t.name)
		} else {
			t.taken.Store(false)
		}
		return err
	})
}

func (m *Mirror) countOf(name artifact.Name) string {
	if _, waited := m.waited.Get(name); waited {
		return wire.CountMiss
	}
	return wire.CountHit
}

// saysWaited reports whether an answer had to wait for an origin.
func saysWaited(answer http.Header) bool { return answer.Get(wire.HeaderCount) == wire.CountMiss }

func (m *Mirror) noteWait(name artifact.Name, waited bool) {
	if waited {
		m.waited.Put(name, struct{}{}, waitedFor)
	}
}
