package ingest

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/mirror/internal/filecache"
	"github.com/planton-mirror/planton-mirror/mirror/internal/health"
	"github.com/planton-mirror/planton-mirror/mirror/internal/supply"
)

// Origins returns the record of how each origin has answered.
func (in *Ingest) Origins() *health.Origins { return in.supply.origins }

// FromOrigin marks an outage as the origin's, so that a client does not take it for the mirror's own and try another.
func FromOrigin(err error) error {
	if errors.Is(err, artifact.ErrUnavailable) && !errors.Is(err, fault.ErrOffline) {
		return fault.New(fault.ErrOrigin, "%w", err)
	}
	return err
}

// noteOutcome records a download's result, and words its error for clients.
func (in *Ingest) noteOutcome(ctx context.Context, q health.Question, err error) error {
	if errors.Is(err, filecache.ErrDisk) { // not the origin's fault, so another replica may do better
		in.log.Error("no room for an asset", "name", q.Subject, "error", err)
		return fmt.Errorf("the mirror cannot fetch %s: %w", q.Subject, err)
	}
	in.supply.note(ctx, q, err)
	if err == nil || errors.Is(err, artifact.ErrAbsent) {
		return err
	}
	err = fmt.Errorf("the mirror cannot fetch %s: %w", q.Subject, FromOrigin(err))
	_, body := wire.NewError(err)
	in.metrics.OriginErrors.WithLabelValues(body.Code).Inc()
	in.log.Warn("fill failed", "error", err)
	return err
}

// note records an answer, unless no origin gave it or it is no fault of one.
func (s watchedSupply) note(ctx context.Context, q health.Question, err error) {
	if q.Origin == "" || ctx.Err() != nil || errors.Is(err, fault.ErrOffline) || errors.Is(err, fault.ErrBlocked) {
		return
	}
	if errors.Is(err, supply.ErrUnconfirmed) {
		err = nil
	}
	s.origins.Note(q, err)
}

const parentName = "the parent mirror"

// about returns the question for something of a source. Its origin is empty if there is nobody to ask.
func (s watchedSupply) about(src source.Source, subject string) health.Question {
	q := health.Question{Source: src.Name, Subject: subject}
	if s.Parent() != nil && !src.IsHosted() {
		q.Origin = parentName
		return q
	}
	var names []string
	for _, place := range src.Places() {
		if place != source.Hosted {
			names = append(names, placeName(src, place))
		}
	}
	q.Origin = strings.Join(names, " or ")
	return q
}

// aboutAddress is about for a chart or a file.
func (s watchedSupply) aboutAddress(address download.Address) health.Question {
	q := health.Question{Origin: address.Host(), Source: address.Host(), Subject: address.String()}
	if s.Parent() != nil {
		q.Origin = parentName
	}
	return q
}

// placeName leaves out all of a URL but its host, since the rest may hold a secret.
func placeName(src source.Source, place string) string {
	host, _, _ := strings.Cut(src.Name, "/")
	_, isDownload := download.KindOfSource(src.Name)
	switch {
	case isDownload, place == source.FromRegistry:
		return host
	case place == source.GitHub:
		return "GitHub"
	case place == source.Downloads:
		return "upstream's download host"
	}
	if u, err := url.Parse(place); err == nil && u.Host != "" {
		return u.Host
	}
	return "the origin of " + src.Name
}

// fetchedFor is how long it is known that a name has come from an origin. It outlasts the requests that waited.
const fetchedFor = time.Hour

func (in *Ingest) noteFetched(name artifact.Name) { in.fetchedAt.Put(name, time.Now(), fetchedFor) }

// FetchedSince reports whether a name has come from an origin or the parent since a time, or was derived from what has.
func (in *Ingest) FetchedSince(name artifact.Name, since time.Time) bool {
	at, ok := in.fetchedAt.Get(name)
	return ok && !at.Before(since)
}
