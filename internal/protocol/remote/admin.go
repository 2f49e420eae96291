package remote

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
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
	if fault.Known(err) {
		return answer, err
	}
	if err != nil {
		return answer, fault.Unavailable("%s: %w", m.URL(), err)
	}
	defer resp.Body.Close()
	if !httpget.IsSuccess(resp.StatusCode) {
		if _, err := explain(resp); err != nil {
			return answer, err
		}
		return answer, fault.Unavailable("%s answered %s", m.URL(), resp.Status)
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
