package mirror

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/mirror/internal/health"
	"github.com/planton-mirror/planton-mirror/mirror/internal/store"
)

// problems returns all that a fresh report says of an area.
func (r *rig) problems(area health.Area) string {
	r.server.parts.health.Refresh(r.Context())
	return wording(r.server.parts.health.Current().In(area))
}

func wording(problems []health.Problem) string {
	var texts []string
	for _, p := range problems {
		texts = append(texts, p.Summary, p.Detail, p.Next, p.Command)
	}
	return strings.Join(texts, "\n")
}

// isWell allows for a refresh that had begun before the trouble ended.
func (r *rig) isWell(area health.Area) {
	r.Helper()
	tk.Eventually(r, "nothing is wrong with the "+string(area), func() bool { return r.problems(area) == "" })
}

func (r *rig) suffers(area health.Area, words ...string) {
	r.Helper()
	tk.Eventually(r, "something is wrong with the "+string(area), func() bool { return r.problems(area) != "" })
	tk.Contains(r, r.problems(area), words...)
}

func (r *rig) storedFiles() []string {
	return tk.Must(filepath.Glob(r.dir("store", "content", "*", "*", "*")))
}

func (r *rig) failStore(when func(store.Call) bool) {
	r.fault.Store(new(func(call store.Call, do func() error) error {
		if when(call) {
			return fault.Unavailable("the bucket is away")
		}
		return do()
	}))
}

func TestHealthShowsAStoreThatIsAwayUntilItIsBack(t *testing.T) {
	r := start(t, nil)
	r.isWell(health.InStore)
	r.failStore(func(store.Call) bool { return true })
	r.suffers(health.InStore, "cannot be reached", "the bucket is away")
	since := r.server.parts.health.Current().Problems[0].Since
	r.suffers(health.InStore)
	tk.Equal(t, "since when", r.server.parts.health.Current().Problems[0].Since, since)
	tk.Contains(t, r.metrics(), `planton_mirror_problems{area="store"} 1`, `planton_mirror_problems{area="jobs"} 0`)

	r.fault.Store(nil)
	r.isWell(health.InStore)
}

func TestHealthShowsAStoreThatRefusesWrites(t *testing.T) {
	r := start(t, nil)
	i := r.publish("v1.0.0/a", []byte("a"))
	r.failStore(func(call store.Call) bool { return call.Op == "put" })
	r.want(503, i.download())
	r.suffers(health.InStore, "refuses writes")
	tk.Equal(t, "what is held against the origin", r.problems(health.InOrigins), "")
	r.fault.Store(nil)
	r.isWell(health.InStore)

	r.failStore(func(call store.Call) bool { return call.Op == "put" && strings.HasPrefix(call.Key, "content/") })
	r.want(503, i.download())
	r.suffers(health.InStore, "refuses writes")
	r.fault.Store(nil)
	r.want(200, i.download())
	r.isWell(health.InStore)
}

func TestHealthDoesNotWaitForAStoreThatHangs(t *testing.T) {
	r := start(t, nil)
	back := make(chan struct{})
	r.fault.Store(new(func(_ store.Call, do func() error) error {
		<-back
		return do()
	}))
	tk.Eventually(t, "the report says so", func() bool {
		return strings.Contains(wording(r.server.parts.health.Report(t.Context()).Problems), "has not answered")
	})
	close(back)
	r.isWell(health.InStore)
}

func TestACallThatIsGivenUpIsNoOutage(t *testing.T) {
	r := start(t, nil, onS3(t)...)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := r.server.parts.blobs.Store.Stat(ctx, "format.json")
	tk.Is(t, err, artifact.ErrUnavailable)
	tk.Equal(t, "problems", wording(r.server.parts.health.Current().Problems), "")
}

func TestAnOriginFailsUntilItGivesWhatIsAsked(t *testing.T) {
	r := start(t, nil)
	i := r.publish("v1.0.0/a", []byte("a"))
	r.hub.Intercept(func(w http.ResponseWriter, _ *http.Request, _ artifact.Name, _ []byte) bool {
		w.WriteHeader(notRetried)
		return true
	})
	r.want(502, i.download())
	r.want(404, source.DownloadPath(tk.Name(source.Default+"/v1.0.0/mistyped")))
	r.suffers(health.InOrigins, "Downloads from an origin fail", "GitHub", i.String())

	r.registry.Fail(notRetried)
	r.want(502, randomIndex)
	r.hub.Intercept(nil)
	r.want(200, i.download())
	r.suffers(health.InOrigins, "does not list", "registry.opentofu.org")
	tk.Lacks(t, r.problems(health.InOrigins), "GitHub")
}

func TestAFailedSyncIsAProblemUntilTheSameSucceeds(t *testing.T) {
	bucket := onS3(t)
	r := start(t, nil, bucket...)
	other := start(t, r.hub, bucket...)
	sync := func(tag string) error {
		_, err := r.try("sync", wire.Job{Select: []wire.Selection{{Tags: []string{tag}, NoPlugins: true}}})
		return err
	}
	r.publish("v2.0.0/a", []byte("b"))
	r.hub.Intercept(func(w http.ResponseWriter, _ *http.Request, _ artifact.Name, _ []byte) bool {
		w.WriteHeader(notRetried)
		return true
	})
	for range 2 {
		tk.Is(t, sync("v2.0.0"), artifact.ErrUnavailable)
	}
	r.hub.Intercept(nil)
	r.publish("v1.0.0/a", []byte("a"))
	tk.OK(t, sync("v1.0.0"))
	r.restart()
	r.suffers(health.InJobs, "A sync has failed", "v2.0.0")
	other.suffers(health.InJobs, "A sync has failed")
	tk.Equal(t, "problems", len(other.server.parts.health.Current().In(health.InJobs)), 1)

	tk.OK(t, sync("v2.0.0"))
	other.isWell(health.InJobs)
}

func TestDamageIsAProblemUntilItIsMended(t *testing.T) {
	for way, mend := range map[string]func(*rig, item){
		"serving": func(r *rig, i item) { r.serves(i.download(), i.original) },
		"verify":  func(r *rig, _ item) { tk.Must(r.try("verify", wire.Job{Repair: true})) },
		"gc":      func(r *rig, _ item) { r.job("gc", "keep-last", "0", "keep-used", "0s") },
	} {
		t.Run(way, func(t *testing.T) {
			r := start(t, nil, "allow", "acme/*")
			i := r.held("acme/tools/v1.0.0/notes.txt", tk.Data(1, 1000))
			flipByte(t, r.storedFiles()[0])
			_, err := r.try("verify", wire.Job{})
			tk.Is(t, err, artifact.ErrCorrupt)
			r.restart()
			r.want(404, source.DownloadPath(tk.Name("acme/tools/v1.0.0/mistyped")))
			r.suffers(health.InContent, "A stored file is damaged", i.String(), "verify --repair")

			mend(r, i)
			r.isWell(health.InContent)
			r.isWell(health.InJobs)
			r.restart()
			tk.Equal(t, "problems after a restart", r.problems(health.InContent), "")
		})
	}
}

func TestADamagedRecordIsAProblemUntilItIsRewritten(t *testing.T) {
	r := start(t, nil)
	i := r.held("v1.0.0/a", []byte("a"))
	record := tk.Must(filepath.Glob(r.dir("store", "records", "*", "*", "*", "*", "*")))[0]
	tk.WriteFile(t, record, "{")
	r.stop()
	tk.OK(t, os.Remove(r.dir("index.db")))
	r.open()
	r.suffers(health.InContent, "A stored record is damaged", i.String())
	r.restart()
	r.suffers(health.InContent, "A stored record is damaged")

	tk.Must(r.try("verify", wire.Job{Repair: true}))
	r.isWell(health.InContent)
}

func TestAMistakenSyncIsAFailedJobAndNoProblem(t *testing.T) {
	for _, offline := range []string{"false", "true"} {
		r := start(t, nil, "offline", offline)
		r.publish("v1.0.0/a", []byte("a"))
		for _, selection := range []wire.Selection{
			{Tags: []string{"v9.9.9"}},
			{Tags: []string{"v1.0.0"}, Components: []string{"mistyped"}},
			{Tags: []string{"v1.0.0"}, Source: "not/allowed"},
			{Last: 1, Source: "plantonhq/mistyped"},
		} {
			_, _ = r.try("sync", wire.Job{Select: []wire.Selection{selection}}) // the list says how it went
			tk.Equal(t, "the job", tk.Must(r.server.parts.jobs.List(t.Context()))[0].State, wire.JobFailed)
			tk.Equal(t, "problems with offline "+offline, r.problems(health.InJobs), "")
		}
	}
}

func TestAVerifyThatFindsContentMissingIsAProblem(t *testing.T) {
	r := start(t, nil, "allow", "acme/*")
	r.held("acme/tools/v1.0.0/notes.txt", tk.Data(1, 1000))
	for _, file := range r.storedFiles() {
		tk.OK(t, os.Remove(file))
	}
	_, err := r.try("verify", wire.Job{})
	tk.Is(t, err, artifact.ErrCorrupt)
	r.suffers(health.InJobs, "missing from the store")
}
