package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/base/memo"
)

const (
	audience = "planton-mirror"
	// DefaultTokenFile is read for an ID token, if nothing names another.
	DefaultTokenFile = "/var/run/secrets/planton/token"
	// issuedPrefix starts the tokens that a mirror issues. If it ignores one of those, it says so unasked.
	issuedPrefix = "pmt_"
)

// Access says where a mirror is, and how to prove to it who is asking.
type Access struct {
	// URLs are tried in turn.
	URLs []string
	// Token is the mirror's own or an OIDC ID token. TokenFrom is what set it, for messages.
	Token, TokenFrom string
	// IDTokenFile is read when there is no Token. With neither, the machine's own identity is looked for.
	IDTokenFile string
}

// Connect returns a client for a mirror, or nil if access names none.
func Connect(access Access, client *httpget.Client, notice func(string)) (*Mirror, error) {
	if len(access.URLs) == 0 {
		return nil, nil
	}
	token, from := access.Token, access.TokenFrom
	if err := checkToken(token, from); err != nil {
		return nil, err
	}
	ignored := &ignoredNotice{next: client.Transport, notice: notice}
	watched := &httpget.Client{Transport: ignored, Stall: client.Stall, Observe: client.Observe}
	id := &identity{access: access, http: client, notice: notice, found: memo.New[struct{}, string](1, nil)}
	m, err := New(access.URLs, watched, id.token)
	if err != nil {
		return nil, err
	}
	if token != "" && !strings.HasPrefix(token, issuedPrefix) {
		m.answered = func(ctx context.Context) { ignored.askOnce(ctx, m, from) }
	}
	return m, nil
}

// checkToken fails if no header can carry the token. The error never shows it.
func checkToken(token, from string) error {
	forbidden := func(r rune) bool { return (r < ' ' && r != '\t') || r == unicode.MaxASCII }
	if !strings.ContainsFunc(token, forbidden) {
		return nil
	}
	const format = "the token from %s holds a line break or another control character: give the token alone"
	return fault.Invalid(format, from)
}

// identity finds the credential that a machine has for the mirror.
type identity struct {
	access Access
	http   *httpget.Client
	notice func(string)

	// mu lets one caller look for a token, while the rest wait for it.
	mu    sync.Mutex
	found *memo.Memo[struct{}, string]
}

func (id *identity) token(ctx context.Context) string {
	if id.access.Token != "" {
		return id.access.Token
	}
	id.mu.Lock()
	defer id.mu.Unlock()
	if token, ok := id.found.Get(struct{}{}); ok {
		return token
	}
	token, err := id.lookUp(ctx)
	if err != nil {
		id.notice(fmt.Sprintf("Going on without an ID token: %v", err))
	}
	token = strings.TrimSpace(token)
	id.found.Put(struct{}{}, token, time.Minute) // ID tokens last minutes, and a deploy can take longer
	return token
}

// lookUp asks a mounted Kubernetes token, then GitHub Actions.
func (id *identity) lookUp(ctx context.Context) (string, error) {
	token, err := readToken(cmp.Or(id.access.IDTokenFile, DefaultTokenFile))
	if err == nil || id.access.IDTokenFile != "" || errors.Is(err, fault.ErrInvalid) {
		return token, err
	}
	return id.askGitHubActions(ctx)
}

func (id *identity) askGitHubActions(ctx context.Context) (string, error) {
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
	request := httpget.Request{
		URL:      endpoint.String(),
		Token:    os.Getenv("ACTIONS_ID_TOKEN_REQUEST_TOKEN"),
		Patience: 5 * time.Second,
	}
	_, err = httpget.JSON(context.WithoutCancel(ctx), id.http, request, &answer)
	return answer.Value, err
}

func readToken(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	token := strings.TrimSpace(string(data))
	if err := checkToken(token, path); err != nil {
		return "", err
	}
	return token, nil
}
