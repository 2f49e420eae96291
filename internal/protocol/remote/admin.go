package remote

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"iter"
	"net/http"
	"net/url"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
)

// Send makes one request with a body, and decodes the answer. It is not
// retried and has no time limit: some operations take hours.
func Send[T any](ctx context.Context, m *Mirror, method, path string, body io.Reader) (answer T, err error) {
	// A harmless question first finds an address that works, and spares a large upload that would be refused.
	if _, err := Get[wire.Caller](ctx, m, "/v1/whoami"); err != nil {
		return answer, err
	}
	req, err := http.NewRequestWithContext(ctx, method, m.urls[m.preferred.Load()]+path, body)
	if err != nil {
		return answer, err
	}
	req.Header.Set("Expect", "100-continue")
	if token := m.token(ctx); token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	resp, err := m.http.Transport.RoundTrip(req)
	if err != nil && !fault.Known(err) {
		err = fault.Unavailable("%s: %w", m.URL(), err)
	}
	if err != nil {
		return answer, err
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		_, err := explain(resp)
		return answer, cmp.Or(err, fault.Unavailable("%s answered %s", m.URL(), resp.Status))
	}
	if err := json.NewDecoder(resp.Body).Decode(&answer); err != nil {
		return answer, fault.Unavailable("read the answer of %s: %w", m.URL(), err)
	}
	return answer, nil
}

// Post is Send with a JSON body.
func Post[T, B any](ctx context.Context, m *Mirror, path string, body B) (answer T, err error) {
	data, err := json.Marshal(body)
	if err != nil {
		return answer, err
	}
	return Send[T](ctx, m, http.MethodPost, path, bytes.NewReader(data))
}

// Pages yields the answers to a query of /v1/records.
func (m *Mirror) Pages(ctx context.Context, query url.Values) iter.Seq2[wire.Listing, error] {
	return func(yield func(wire.Listing, error) bool) {
		for {
			page, err := Get[wire.Listing](ctx, m, "/v1/records?"+query.Encode())
			if !yield(page, err) || err != nil || page.Next == "" {
				return
			}
			query.Set("after", page.Next)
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
