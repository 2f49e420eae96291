package remote

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/httpget"
	"github.com/planton-mirror/planton-mirror/internal/settings"
)

const (
	audience         = "planton-mirror"
	defaultTokenFile = "/var/run/secrets/planton/token"
)

// Connect returns a client for the mirror that the settings name, or nil if they name none.
func Connect(s *settings.Settings, client *httpget.Client, notice func(string)) (*Mirror, error) {
	if len(s.Mirror) == 0 {
		return nil, nil
	}
	watched := &httpget.Client{
		Transport: &ignoredNotice{next: client.Transport, notice: notice},
		Stall:     client.Stall,
		Observe:   client.Observe,
	}
	return New(s.Mirror, watched, (&identity{settings: s, http: client, notice: notice}).token)
}

// identity finds the credential that a machine has for the mirror.
type identity struct {
	settings *settings.Settings
	http     *httpget.Client
	notice   func(string)

	mu      sync.Mutex
	current string
	until   time.Time
}

func (id *identity) token(ctx context.Context) string {
	if token := cmp.Or(id.settings.Token, id.settings.IDToken); token != "" {
		return strings.TrimSpace(token)
	}
	id.mu.Lock()
	defer id.mu.Unlock()
	if time.Now().After(id.until) { // ID tokens last minutes, and a deploy can take longer
		token, err := id.lookUp(ctx)
		if err != nil {
			id.notice(fmt.Sprintf("Going on without an ID token: %v", err))
		}
		id.current, id.until = strings.TrimSpace(token), time.Now().Add(time.Minute)
	}
	return id.current
}

// lookUp asks a mounted Kubernetes token, then GitHub Actions.
func (id *identity) lookUp(ctx context.Context) (string, error) {
	if data, err := os.ReadFile(cmp.Or(id.settings.IDTokenFile, defaultTokenFile)); err == nil || id.settings.IDTokenFile != "" {
		return string(data), err
	}
	endpoint, err := url.Parse(os.Getenv("ACTIONS_ID_TOKEN_REQUEST_URL"))
	if err != nil || endpoint.Host == "" {
		return "", nil //nolint:nilerr // not a job that may ask for a token
	}
	query := endpoint.Query()
	query.Set("audience", audience)
	endpoint.RawQuery = query.Encode()
	var answer struct {
		Value string `json:"value"`
	}
	_, err = httpget.JSON(context.WithoutCancel(ctx), id.http,
		httpget.Request{URL: endpoint.String(), Token: os.Getenv("ACTIONS_ID_TOKEN_REQUEST_TOKEN"), Patience: 5 * time.Second}, &answer)
	return answer.Value, err
}
