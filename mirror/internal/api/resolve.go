package api

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/units"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/mirror/internal/ingest"
	"github.com/planton-mirror/planton-mirror/mirror/internal/policy"
)

// resolve answers with a name's record, fetching the asset first if need be.
// With wait or stream, it may answer 202 before the fill has ended.
func (a *API) resolve(r *request) error {
	name, err := r.name()
	if err != nil {
		return err
	}
	record, fill, err := a.find(r, name, false)
	if err != nil {
		return err
	}
	if fill != nil {
		wait, err := r.duration("wait", time.Hour)
		if err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(r.Context(), wait)
		defer cancel()
		if r.query("stream") == "true" {
			if stream := fill.Stream(ctx); stream != nil {
				stream.Close()
				return reply(r, http.StatusAccepted, wire.Pending{Streaming: true})
			}
		}
		select {
		case <-fill.Done():
		case <-ctx.Done():
			return reply(r, http.StatusAccepted, wire.Pending{})
		}
		if record, err = fill.Wait(r.Context()); err != nil {
			return err
		}
	}
	return a.replyRecord(r, record)
}

// record is resolve that never fetches. A client asks it whether its cached
// copy may still be run, and names that copy's digest.
func (a *API) record(r *request) error {
	name, err := r.name()
	if err != nil {
		return err
	}
	held := artifact.Record{Name: name}
	if err := held.Content.Digest.UnmarshalText([]byte(r.query("holding"))); err != nil {
		return invalid(err)
	}
	if err := a.Policy.CheckName(r.caller, name); err != nil {
		return err
	}
	record, err := a.Catalog.Lookup(r.Context(), name)
	if record.Content.Digest != held.Content.Digest {
		err = cmp.Or(a.Policy.Check(r.caller, held), err)
	}
	if err != nil {
		return err
	}
	return a.replyRecord(r, record)
}

func (a *API) replyRecord(r *request, record artifact.Record) error {
	if err := a.Policy.Check(r.caller, record); err != nil {
		return err
	}
	a.Activity.Use(record.Content.Digest)
	return reply(r, http.StatusOK, record)
}

func (r *request) duration(key string, fallback time.Duration) (time.Duration, error) {
	d := units.Duration(fallback)
	if text := r.query(key); text != "" {
		if err := d.UnmarshalText([]byte(text)); err != nil {
			return 0, fault.Invalid("%s: %w", key, err)
		}
	}
	return d.Value(), nil
}

func (a *API) sources(r *request) error {
	sources, err := a.Policy.Sources()
	if err != nil {
		return err
	}
	if a.Config.RequireToken { // otherwise anyone sees them all
		sources = slices.DeleteFunc(sources, func(s source.Source) bool { return !policy.Reaches(r.caller, s.Name) })
	}
	return reply(r, http.StatusOK, wire.Sources{Sources: sources})
}

// asksWithToken reports whether the origin's answers about a source may depend on a credential of the mirror's.
func (a *API) asksWithToken(r *request, def source.Source) (bool, error) {
	switch {
	case a.Config.Offline || def.IsHosted():
		return false, nil
	case len(a.Config.Parent) > 0:
		return a.Config.ParentToken != "", nil
	case !def.Uses(source.GitHub) || def.HasManifests():
		return def.HasCredential(), nil
	case a.Config.GitHubToken == "" && !def.HasCredential():
		return false, nil
	}
	public, err := a.Ingest.Origins.IsPublic(r.Context(), def)
	return !public, ingest.FromOrigin(err)
}
