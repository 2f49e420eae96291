//go:build !darwin && !windows

package downloads_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/runner/survey"
	"github.com/planton-mirror/planton-mirror/internal/test/fakecharts"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
	"github.com/planton-mirror/planton-mirror/internal/upstream/helmrepo"
)

const (
	index     = repository + "/index.yaml"
	webInOCI  = "https://registry.test/v2/charts/web"
	otherFile = "https://files.test/other.yaml"
)

func TestWithNoLockAndNoAllowedHostThereIsNoProxy(t *testing.T) {
	s := newSite(t)
	s.useMirror("")
	run := s.newRun("a", true)
	tk.OK(t, run.Warn(false))
	tk.Equal(t, "variables", len(tk.Must(run.Start())), 0)
	run.Stop(true)
	tk.Equal(t, "notices", s.machine.Notices.String(), "")
}

func TestHelmSeesOnlyItsOwnResourcesVersions(t *testing.T) {
	s := newSite(t)
	s.pin("a", charts(""))
	s.publish("2.0.0")
	s.pin("b", charts("2.0.0"))
	s.internet.SetDown(true)

	a := s.start("a", true)
	for _, list := range []string{index, webInOCI + "/tags/list"} {
		tk.Contains(t, a.get(list), "1.0.0")
		tk.Lacks(t, a.get(list), "2.0.0")
		tk.Contains(t, s.start("unknown", true).get(list), "1.0.0", "2.0.0")
	}
	chart := fakecharts.Chart{Name: "web", Version: "1.0.0"}
	tk.Equal(t, "the archive", a.get(s.lock.Downloads[0].URL.String()), string(chart.Archive()))
	for _, reference := range []string{verify.Bytes(chart.Manifest()).Digest.String(), "1.0.0"} {
		tk.Equal(t, reference, a.get(webInOCI+"/manifests/"+reference), string(chart.Manifest()))
	}
	layer := verify.Bytes(chart.Archive()).Digest.String()
	tk.Equal(t, "the layer", a.get(webInOCI+"/blobs/"+layer), string(chart.Archive()))

	a.get(repository + "//index.yaml")
	a.run.Stop(true)
	tk.Contains(t, s.machine.Notices.String(), "Helm saw only web 1.0.0 in "+index, "planton lock --downloads")
}

func TestUnderLockedOnlyAnAPIIsForwarded(t *testing.T) {
	s := newSite(t)
	s.pin("a", survey.Findings{Files: []string{latestFile}})
	s.internet.Put(latestFile, []byte("kind: Second\n"))
	s.internet.Handle("files.test", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "the host: ", r.Header.Get("Authorization"))
	}))

	locked := s.start("a", true)
	tk.Equal(t, "the pinned file", locked.get(latestFile), "kind: First\n")
	for _, request := range [][3]string{
		{"GET", otherFile, ""}, {"GET", latestFile + "?x", ""}, {"POST", latestFile, ""},
		{"GET", "https://files.test/private/index.yaml", "Basic dTpw"},
		{"GET", "https://files.test/v2/a/manifests/1.0.0", "Bearer token"},
	} {
		tk.Equal(t, fmt.Sprint(request), locked.ask(request[0], request[1], request[2]), "cut")
	}
	tk.Equal(t, "a backend", locked.ask("PUT", "https://files.test/state.json", "Bearer t"), "the host: Bearer t")
	locked.run.Stop(false)
	tk.Contains(t, s.machine.Notices.String(), otherFile+" was cut: it is not in planton.lock, and --locked is set")

	tk.Equal(t, "without --locked", s.start("a", false).get(otherFile), "the host: ")
}

func TestWhatTheMirrorCannotGiveIsCutAndNeverEmpty(t *testing.T) {
	s := newSite(t)
	s.useMirror("files.test")
	run := s.start("a", false)
	tk.Equal(t, "a file", run.get(latestFile), "kind: First\n")
	tk.Equal(t, "an absent file", run.get(otherFile), "cut")
	run.run.Stop(true)
	tk.Contains(t, s.machine.Notices.String(), "The connection for "+otherFile+" was cut", "404")
}

func TestAPinnedFileWithOtherBytesIsCut(t *testing.T) {
	s := newSite(t)
	s.pin("a", survey.Findings{Files: []string{latestFile}})
	s.internet.Put(latestFile, []byte("kind: Second\n"))
	s.machine.NewMachine()

	run := s.start("a", false)
	tk.Equal(t, "the file", run.get(latestFile), "cut")
	tk.Is(t, run.run.Fetch(t.Context()), artifact.ErrCorrupt, "--update")
}

func TestACredentialNeverGoesToTheMirror(t *testing.T) {
	s := newSite(t)
	s.useMirror("files.test")
	s.internet.Handle(otherFile, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "for: ", r.Header.Get("Authorization"))
	}))
	tk.Equal(t, "the answer", s.start("a", false).ask("GET", otherFile, "Bearer mine"), "for: Bearer mine")
}

func TestBehindAFirewallAFailureNamesTheSetting(t *testing.T) {
	s := newSite(t)
	s.useMirror("files.test/latest")
	for _, name := range []string{"HTTPS_PROXY", "https_proxy"} {
		t.Setenv(name, "http://"+tk.FreeAddress())
	}
	run := s.start("a", false)
	tk.Equal(t, "another path", run.get("https://files.test/v1.0.0/a.yaml"), "cut")
	tk.Equal(t, "another host", run.get(index), "cut")
	run.run.Stop(true)
	tk.Contains(t, s.machine.Notices.String(), "--allow-host files.test\n", "--allow-host charts.test\n")
}

func TestASystemThatTrustsNoProxyIsToldWhatToDo(t *testing.T) {
	s := newSite(t)
	s.pin("a", charts("1.0.0"))
	tk.OK(t, s.newRun("a", true).Warn(true))
	tk.Is(t, s.newRun("a", true).Warn(false), artifact.ErrRefused, "macOS", "run planton on Linux")
	tk.Lacks(t, s.machine.Notices.String(), "macOS")
	tk.OK(t, s.newRun("a", false).Warn(false))
	tk.Contains(t, s.machine.Notices.String(), "charts.test, registry.test", "run planton on Linux")
}

func TestAForwardedErrorIsCutForYAML(t *testing.T) {
	s := newSite(t)
	s.pin("a", survey.Findings{Files: []string{latestFile}})
	run := s.start("a", false)
	tk.Equal(t, "YAML", run.get(otherFile), "cut")
	tk.Contains(t, run.get("https://files.test/api/thing"), "404")
}

func TestAChartIsCheckedAgainstTheIndexThatListsIt(t *testing.T) {
	s := newSite(t)
	s.useMirror("charts.test,other.test,files.test")
	archive := tk.Must(download.Parse("https://files.test/db-1.0.0.tgz"))
	s.internet.Put(archive.String(), fakecharts.Chart{Name: "db", Version: "1.0.0"}.Archive())
	wrong := verify.Bytes([]byte("another")).Digest
	listed := helmrepo.Entry{Name: "db", Version: "1.0.0", URL: archive, Digest: wrong}
	other := s.internet.List("https://other.test", listed)

	run := s.start("a", false)
	run.get(other.String())
	run.get(index)
	tk.Equal(t, "the archive", run.get(archive.String()), "cut")
	run.run.Stop(true)
	tk.Contains(t, s.machine.Notices.String(), wrong.String())
}

func TestAMirrorThatHasNeverAnsweredIsNotPassedInSilence(t *testing.T) {
	s := newSite(t)
	s.machine.Settings["mirror"] = "http://" + tk.FreeAddress()
	tk.OK(t, s.newRun("a", false).Warn(true))
	tk.Contains(t, s.machine.Notices.String(), "comes from its origin")
}
