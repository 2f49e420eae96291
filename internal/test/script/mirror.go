package script

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"

	"github.com/planton-mirror/planton-mirror/mirror"
)

// front keeps a mirror's URL over outages and restarts. With no server, it drops every connection.
type front struct {
	url    string
	mu     sync.RWMutex
	server *mirror.Server
}

func (f *front) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	if f.server == nil {
		panic(http.ErrAbortHandler)
	}
	f.server.ServeHTTP(w, r)
}

func (f *front) start(cfg mirror.Config) error {
	server, err := mirror.Open(context.Background(), cfg)
	if err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.server = server
	return nil
}

func (f *front) stop() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	server := f.server
	if server == nil {
		return nil
	}
	f.server = nil
	return server.Close()
}

// serve starts a mirror with the settings of "planton-mirror serve", and points PLANTON_MIRROR at it.
// One that already has the data-dir is restarted, at the same URL.
func (s *session) serve(args []string) {
	cfg := s.mirrorConfig(args)
	f, ok := s.world.mirrors[cfg.Settings["data-dir"]]
	if !ok {
		f = &front{}
		f.url = listen(s.ts.Defer, f)
		s.ts.Defer(func() { _ = f.stop() }) // the script is over, and its folder is about to go
		s.world.mirrors[cfg.Settings["data-dir"]] = f
	}
	s.ts.Check(f.stop())
	s.ts.Check(f.start(cfg))
	s.world.current = f
	s.ts.Setenv("PLANTON_MIRROR", f.url)
}

func (s *session) mirrorConfig(args []string) mirror.Config {
	cfg := mirror.Config{
		Logger: slog.New(slog.DiscardHandler),
		Settings: map[string]string{
			"data-dir":      s.ts.MkAbs(".planton-mirror"),
			"admin-token":   adminToken,
			"github-url":    s.world.github.URL,
			"downloads-url": s.world.host.URL,
			"registry-url":  s.world.registry.URL,
		},
	}
	for _, arg := range args {
		key, value, _ := strings.Cut(arg, "=")
		switch key {
		case "config":
			cfg.File = s.ts.MkAbs(value)
		case "data-dir", "trust-key":
			cfg.Settings[key] = s.ts.MkAbs(value)
		default:
			cfg.Settings[key] = value
		}
	}
	return cfg
}

func (s *session) currentMirror() *front {
	if s.world.current == nil {
		s.ts.Fatalf("there is no mirror: serve one first")
	}
	return s.world.current
}

// outage stops the mirror, until it is served again.
func (s *session) outage([]string) { s.ts.Check(s.currentMirror().stop()) }

// block does what "planton-mirror block" does, for the scripts of planton.
func (s *session) block(args []string) {
	decision, err := json.Marshal(map[string]string{"kind": "block", "subject": args[0], "reason": args[1]})
	s.ts.Check(err)
	status, answer := s.ask(http.MethodPost, "/v1/admin/decisions", decision)
	if status >= http.StatusMultipleChoices {
		s.ts.Fatalf("the mirror answered %d: %s", status, answer)
	}
}

// get asks the mirror for a path, expects a status, and writes the body to the file "body".
func (s *session) get(args []string) {
	want := s.number(args[0])
	status, body := s.ask(http.MethodGet, args[1], nil)
	if status != want {
		s.ts.Fatalf("the status: got %d, want %d\n%.500s", status, want, body)
	}
	s.write("body", body)
}

// ask makes a request as the admin.
func (s *session) ask(method, path string, body []byte) (status int, answer []byte) {
	url := s.currentMirror().url + path
	request, err := http.NewRequestWithContext(context.Background(), method, url, bytes.NewReader(body))
	s.ts.Check(err)
	request.Header.Set("Authorization", "Bearer "+adminToken)
	request.Header.Set("Content-Type", "application/json")
	request.Close = true // a connection that is kept would not outlive a restart
	response, err := http.DefaultClient.Do(request)
	s.ts.Check(err)
	defer response.Body.Close()
	answer, err = io.ReadAll(response.Body)
	s.ts.Check(err)
	return response.StatusCode, answer
}
