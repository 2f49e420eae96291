//go:build !darwin && !windows

package downloads_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/downloads"
	"github.com/planton-mirror/planton-mirror/internal/runner/pins"
	"github.com/planton-mirror/planton-mirror/internal/runner/survey"
	"github.com/planton-mirror/planton-mirror/internal/test/fakecharts"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/testmirror"
	"github.com/planton-mirror/planton-mirror/internal/test/testproject"
)

const (
	repository = "https://charts.test/stable"
	registry   = "oci://registry.test/charts"
	latestFile = "https://files.test/latest/crds.yaml"
)

// site is a machine, and the places that its programs download from.
type site struct {
	*testing.T
	machine  *testproject.Site
	internet *fakecharts.Internet
	lock     *lockfile.Lock
}

func newSite(t *testing.T) *site {
	s := &site{T: t, machine: testproject.New(t), internet: fakecharts.New(t), lock: &lockfile.Lock{}}
	s.internet.Use(t)
	s.machine.Settings["ca-file"] = s.internet.CAFile
	s.publish("1.0.0")
	s.internet.Put(latestFile, []byte("kind: First\n"))
	return s
}

func (s *site) publish(version string) {
	s.internet.PutChart(repository, fakecharts.Chart{Name: "web", Version: version})
	s.internet.Push(registry, fakecharts.Chart{Name: "web", Version: version})
}

func (s *site) useMirror(allowed string) {
	testmirror.Start(s.T, s.machine, "allow-host", allowed, "ca-file", s.internet.CAFile)
}

func resource(name string) downloads.Resource {
	return downloads.ParseResource(name+".yaml#Kind/"+name, lockfile.FileName)
}

func (s *site) resolver() *downloads.Resolver {
	return &downloads.Resolver{Fetcher: s.machine.Unlocked().Fetcher, Before: s.lock}
}

func (s *site) needs(r *downloads.Resolver, asker downloads.Asker, found survey.Findings) (downloads.Needs, error) {
	look := func(context.Context, survey.Getter) (survey.Findings, error) { return found, nil }
	return r.Needs(s.Context(), asker, look)
}

// pin adds what a resource is found to download to the lock.
func (s *site) pin(name string, found survey.Findings) {
	needs := tk.Must(s.needs(s.resolver(), downloads.Asker{Resource: resource(name)}, found))
	s.lock.PinsDownloads = true
	for _, e := range needs.Entries() {
		e.For = []string{resource(name).String()}
		s.lock.Downloads = append(s.lock.Downloads, e)
	}
}

func charts(version string) survey.Findings {
	return survey.Findings{Charts: []survey.Chart{
		{Repository: repository, Name: "web", Version: version}, {Repository: registry, Name: "web", Version: version},
	}}
}

func (s *site) newRun(name string, isLocked bool) *downloads.Run {
	pinned := &pins.Pins{Lock: s.lock, Path: lockfile.FileName, Strict: isLocked}
	return downloads.NewRun(s.machine.Unlocked().Under(pinned), resource(name))
}

// tool makes requests as a child of a run does.
type tool struct {
	run    *downloads.Run
	client *http.Client
}

func (s *site) start(name string, isLocked bool) tool {
	run := s.newRun(name, isLocked)
	env := map[string]string{}
	for _, pair := range tk.Must(run.Start()) {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	s.Cleanup(func() { run.Stop(false) })
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(tk.Must(os.ReadFile(env["SSL_CERT_FILE"])))
	through := http.ProxyURL(tk.Must(url.Parse(env["HTTPS_PROXY"])))
	transport := &http.Transport{Proxy: through, TLSClientConfig: &tls.Config{RootCAs: roots}}
	return tool{run: run, client: &http.Client{Transport: transport}}
}

// ask ignores the status, as the YAML fetchers do. It returns "cut" if there is no answer.
func (t tool) ask(method, target, authorization string) string {
	request := tk.Must(http.NewRequest(method, target, nil))
	if authorization != "" {
		request.Header.Set("Authorization", authorization)
	}
	response, err := t.client.Do(request)
	if err != nil {
		return "cut"
	}
	defer response.Body.Close()
	return string(tk.Must(io.ReadAll(response.Body)))
}

func (t tool) get(target string) string { return t.ask(http.MethodGet, target, "") }
