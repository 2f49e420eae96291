package remote

import (
	"context"
	"errors"
	"net/url"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
)

// Download returns the record of what an address gives now, waiting while the mirror fetches it.
func (m *Mirror) Download(ctx context.Context, r download.Request) (wire.Download, error) {
	query := url.Values{"url": {r.Address.String()}, "wait": {"15s"}}
	if !r.Index.IsZero() {
		query.Set("index", r.Index.String())
	}
	waited := false
	for {
		answer, header, err := get[struct {
			wire.Download
			*wire.Pending
		}](ctx, m, "/v1/downloads?"+query.Encode(), false)
		waited = waited || saysWaited(header)
		switch {
		case isUnknownRoute(err):
			const format = "the mirror at %s is too old to fetch %s: upgrade it"
			return wire.Download{}, fault.Unavailable(format, m.URL(), r.Address)
		case err != nil:
			return wire.Download{}, err
		case answer.Pending != nil:
			continue
		case !r.Address.Fits(answer.Record):
			return wire.Download{}, fault.Corrupt("the mirror's answer is not a record of %s", r.Address)
		}
		m.noteWait(answer.Record.Name, waited)
		return answer.Download, nil
	}
}

// ResolveDownload is Resolve for a name that the request once gave. It asks for the address if the name is not held.
func (m *Mirror) ResolveDownload(ctx context.Context, name artifact.Name, r download.Request) (artifact.Record, error) {
	record, nameErr := m.Resolve(ctx, name, false)
	if nameErr == nil || r.Address.IsZero() || Away(nameErr) || errors.Is(nameErr, fault.ErrBlocked) {
		return record, nameErr
	}
	isOffline := errors.Is(nameErr, fault.ErrOffline)
	narrowed := r.For(name)
	if isOffline && narrowed.Address.Moves() {
		return artifact.Record{}, nameErr // what it holds of the address is another name
	}
	answer, err := m.Download(ctx, narrowed)
	if errors.Is(err, artifact.ErrAbsent) && r.Address.Moves() {
		return artifact.Record{}, download.MovedOn(r.Address, name)
	}
	if err != nil {
		return artifact.Record{}, err
	}
	if answer.Record.Name != name {
		return artifact.Record{}, download.MovedOn(r.Address, name)
	}
	return answer.Record, nil
}

// isUnknownRoute recognises an older mirror's answer to a newer question.
func isUnknownRoute(err error) bool {
	return errors.Is(err, artifact.ErrAbsent) && strings.HasPrefix(err.Error(), "there is no such route")
}
