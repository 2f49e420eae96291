package remote

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"net/url"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// NamePath returns a name as the last segments of a /v1 route.
func NamePath(name artifact.Name) string {
	return name.Source() + "/" + source.Escape(name.Tag()) + "/" + source.Escape(name.Asset())
}

// ErrStreaming is Resolve's answer when the asset can be streamed before its record exists.
var ErrStreaming = errors.New("the mirror is still fetching the asset")

// Resolve returns a name's record, waiting while the mirror fetches the asset.
// With stream, it returns [ErrStreaming] as soon as the download route would deliver.
func (m *Mirror) Resolve(ctx context.Context, name artifact.Name, stream bool) (artifact.Record, error) {
	return m.resolve(ctx, name, fmt.Sprintf("stream=%t", stream))
}

// ResolveStreamed is Resolve after a download that [ErrStreaming] led to.
// It tells the mirror that others like this caller will ask for the content packed.
func (m *Mirror) ResolveStreamed(ctx context.Context, name artifact.Name) (artifact.Record, error) {
	return m.resolve(ctx, name, "stream=false"+AskPacked)
}

// ResolveFiles is Resolve for a caller that can take an archive as its files. A child mirror may then fetch only those.
func (m *Mirror) ResolveFiles(ctx context.Context, name artifact.Name, stream bool) (artifact.Record, error) {
	return m.resolve(ctx, name, fmt.Sprintf("stream=%t&files=true", stream))
}

func (m *Mirror) resolve(ctx context.Context, name artifact.Name, query string) (artifact.Record, error) {
	for {
		// Short waits tell a mirror that is working from one that hangs.
		answer, header, err := get[struct {
			artifact.Record
			*wire.Pending
		}](ctx, m, "/v1/resolve/"+NamePath(name)+"?wait=15s&"+query, false)
		m.noteWait(name, saysWaited(header))
		switch {
		case err != nil:
			return artifact.Record{}, err
		case answer.Pending == nil:
			return answer.Record, checkRecord(answer.Record, name)
		case answer.Streaming:
			return artifact.Record{}, ErrStreaming
		}
	}
}

// Held returns a name's record if the mirror has one, in one try and without
// making it fetch. holding is the digest of the caller's copy, if it has one.
func (m *Mirror) Held(ctx context.Context, name artifact.Name, holding artifact.Digest) (artifact.Record, error) {
	digest, _ := holding.MarshalText() // it cannot fail
	r, err := Peek[artifact.Record](ctx, m, "/v1/records/"+NamePath(name)+"?holding="+string(digest))
	if err != nil {
		return r, err
	}
	return r, checkRecord(r, name)
}

func checkRecord(r artifact.Record, name artifact.Name) error {
	if r.Name != name || r.Content.Digest.IsZero() || r.Content.Size < 0 {
		return fault.Corrupt("the mirror's answer is not a record of %s", name)
	}
	return nil
}

// Latest returns the tag of a source's newest full release whose modules for an engine are complete.
func (m *Mirror) Latest(ctx context.Context, src string, engine contract.Engine) (string, error) {
	latest, err := Get[wire.Latest](ctx, m, "/v1/latest/"+src+"?engine="+string(engine))
	return latest.Tag, err
}

// Newest is Latest, with whether the origin has confirmed it. An older mirror never says so.
func (m *Mirror) Newest(ctx context.Context, src string, engine contract.Engine) (wire.Latest, error) {
	return Get[wire.Latest](ctx, m, "/v1/latest/"+src+"?confirm=true&engine="+string(engine))
}

// Assets lists a release.
func (m *Mirror) Assets(ctx context.Context, src, tag string) (wire.Assets, error) {
	return Get[wire.Assets](ctx, m, "/v1/assets/"+src+"/"+source.Escape(tag))
}

// Pages yields the answers to a query of /v1/records.
func (m *Mirror) Pages(ctx context.Context, query url.Values) iter.Seq2[wire.Listing, error] {
	return func(yield func(wire.Listing, error) bool) {
		next := url.Values{}
		maps.Copy(next, query)
		for {
			page, err := Get[wire.Listing](ctx, m, "/v1/records?"+next.Encode())
			wantsMore := yield(page, err)
			if !wantsMore || err != nil || page.Next == "" {
				return
			}
			next.Set("after", page.Next)
		}
	}
}

// List yields the records that a query of /v1/records selects.
func (m *Mirror) List(ctx context.Context, query url.Values) iter.Seq2[artifact.Record, error] {
	return func(yield func(artifact.Record, error) bool) {
		for page, err := range m.Pages(ctx, query) {
			if err != nil {
				yield(artifact.Record{}, err)
				return
			}
			for _, r := range page.Records {
				if !yield(r, nil) {
					return
				}
			}
		}
	}
}
