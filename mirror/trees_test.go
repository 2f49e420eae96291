package mirror

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

var (
	tools1 = fakehub.ToolArchive(1)
	tools2 = fakehub.ToolArchive(2)
)

// startWithTools is start for a mirror that may use the source of the tool's archives.
func startWithTools(t *testing.T, settings ...string) *rig {
	return start(t, nil, append([]string{"allow", "acme/*", "data-dir", inMemory(t)}, settings...)...)
}

// inMemory returns a temporary folder in which syncing costs nothing, where the system has such a place.
func inMemory(t *testing.T) string {
	dir, err := os.MkdirTemp("/dev/shm", "planton-test")
	if err != nil {
		return t.TempDir()
	}
	t.Cleanup(func() { tk.OK(t, os.RemoveAll(dir)) })
	return dir
}

func resolveAsFiles(a fakehub.Archive) string {
	return "/v1/resolve/" + remote.NamePath(a.Name) + "?files=true"
}

func fileRoute(a fakehub.Archive, path string) string {
	return remote.ItemPath(wire.Item{Record: a.Record(), File: a.File(path)}, "")
}

// holdArchives publishes archives, has the mirror fetch them, and waits for what it derives.
func (r *rig) holdArchives(archives ...fakehub.Archive) {
	for _, a := range archives {
		r.hub.Put(a.Name, a.Data)
		r.want(200, resolveAsFiles(a))
		r.idle()
	}
}

// servesFiles asks for an archive's tree, and then for all its files at once.
func (r *rig) servesFiles(a fakehub.Archive, headers ...string) {
	r.Helper()
	r.serves(remote.ContentPath(a.Record(), "/tree"), a.Tree().Encode())
	var asking sync.WaitGroup
	for _, file := range a.Tree().Files() {
		asking.Go(func() {
			got := r.do("GET", fileRoute(a, file.Path), nil, headers...)
			_, err := remote.DecodeContent(io.Discard, bytes.NewReader(got.body), got.header, file.Sums())
			if got.status != 200 || err != nil {
				r.Errorf("%s: status %d, want 200; error %v; body %.200q", file.Path, got.status, err, got.body)
			}
		})
	}
	asking.Wait()
}

// servesFilesFromTheStore leaves neither a cache nor an origin to hide a loss.
func (r *rig) servesFilesFromTheStore(a fakehub.Archive) {
	r.Helper()
	delete(r.config.Settings, "parent")
	r.config.Settings["offline"] = "true"
	r.forget("index.db")
	r.job("verify")
	r.servesFiles(a)
}

// members returns the files of a tree or an archive's file in the disk store.
func (r *rig) members(digest artifact.Digest) []string {
	return tk.Must(filepath.Glob(r.dir("store", "members", "*", digest.Hex(), "*")))
}

func (r *rig) holdsWhole(a fakehub.Archive) bool {
	return len(r.objects(item{content: a.Data}, "")) > 0
}

func (r *rig) originBytes() (n float64) {
	_, line, _ := strings.Cut(r.metrics(), "\nplanton_mirror_origin_bytes_total ")
	tk.Must(fmt.Sscan(line, &n))
	return n
}

// family returns a parent with two versions, and a child with the first.
func family(t *testing.T, first, second fakehub.Archive, settings ...string) (parent, child *rig) {
	parent = startWithTools(t)
	parent.holdArchives(first, second)
	child = startWithTools(t, append(settings, "parent", parent.front.URL)...)
	child.holdArchives(first)
	return parent, child
}

func TestAChildTakesTheNextVersionAsDeltas(t *testing.T) {
	for _, pair := range [][]fakehub.Archive{{tools1, tools2}, {tools1.AsZip(), tools2.AsZip()}} {
		_, child := family(t, pair[0], pair[1])
		before := child.originBytes()
		child.want(200, resolveAsFiles(pair[1]))
		if cost := child.originBytes() - before; cost >= 1000 {
			t.Errorf("%s: got %v bytes, want deltas of under 1,000", pair[1].Name, cost)
		}
		child.servesFilesFromTheStore(pair[1])
	}
}

func TestAChildThatHasOnlyFilesFetchesTheArchiveForWhoeverNeedsIt(t *testing.T) {
	_, child := family(t, tools1, tools2)
	child.holdArchives(tools2)
	tk.Equal(t, "it holds the archive", child.holdsWhole(tools2), false)
	child.serves(source.DownloadPath(tools2.Name), tools2.Data)
	child.serves(remote.ContentPath(tools2.Record(), ""), tools2.Data)
	child.servesFilesFromTheStore(tools2)
}

func TestSyncTakesFilesOnlyIfOriginalsAreDropped(t *testing.T) {
	_, child := family(t, tools1, tools2)
	syncWith := func(dropOriginals string) map[string]wire.Tally {
		return tk.Must(child.try("sync", wire.Job{
			Select:   []wire.Selection{{Source: "acme/tools", Tags: []string{"v2.0.0"}}},
			Settings: map[string]string{"drop-originals": dropOriginals},
		})).Totals
	}
	tk.Equal(t, "fetched as files", syncWith("true")["fetched"].Count, 1)
	tk.Equal(t, "held on a second run", syncWith("true")["held"].Count, 1)
	tk.Equal(t, "it holds the archive", child.holdsWhole(tools2), false)
	tk.Equal(t, "fetched whole", syncWith("false")["fetched"].Count, 1)
	tk.Equal(t, "it holds the archive", child.holdsWhole(tools2), true)
}

func TestAChildMendsADamagedOnlyCopyFromItsParent(t *testing.T) {
	for name, mend := range map[string]func(*rig){
		"on request": func(r *rig) { r.servesFiles(tools2) },
		"by repair":  func(r *rig) { tk.Must(r.try("verify", wire.Job{Repair: true})) },
	} {
		t.Run(name, func(t *testing.T) {
			_, child := family(t, tools1, tools2)
			child.holdArchives(tools2)
			child.forget()
			flipByte(t, child.members(tools2.File("tool").Digest)[0])
			mend(child)
			tk.Equal(t, "it holds the archive", child.holdsWhole(tools2), true)
			tk.Must(child.try("verify", wire.Job{Repair: true}))
			child.servesFilesFromTheStore(tools2)
		})
	}
}

func TestARestartKeepsWhatWasDerived(t *testing.T) {
	r := startWithTools(t)
	r.holdArchives(tools1, tools2)
	r.stop()
	for _, a := range []fakehub.Archive{tools1, tools2} {
		tk.OK(t, os.Remove(r.objects(item{content: a.Data}, "original")[0])) // so that nothing is made again
	}
	tk.OK(t, os.RemoveAll(r.dir("cache")))
	r.config.Settings["offline"] = "true"
	r.open()
	got := r.want(200, fileRoute(tools2, "tool")+remote.AskPacked)
	tk.Equal(t, "the encoding", got.header.Get("Content-Encoding"), wire.EncodingPacked)
	base := wire.Item{Record: tools1.Record(), File: tools1.File("tool")}
	target := wire.Item{Record: tools2.Record(), File: tools2.File("tool")}
	r.want(200, remote.ItemPath(target, "/delta")+"&version=2&base="+base.Place().String())
}

func TestAPackedFileIsSentFromTheBucket(t *testing.T) {
	r := startWithTools(t, append(onS3(t), "redirect-downloads", "true")...)
	r.holdArchives(tools1)
	ask := func(query string) *httptest.ResponseRecorder {
		w := httptest.NewRecorder()
		r.server.ServeHTTP(w, httptest.NewRequest(http.MethodGet, fileRoute(tools1, "tool")+query, nil))
		return w
	}
	redirect := ask(remote.AskPacked)
	tk.Equal(t, "the status", redirect.Code, http.StatusFound)
	tk.Contains(t, redirect.Header().Get("Location"),
		tools1.File("tool").Digest.Hex()+"/packed.", "response-content-encoding="+wire.EncodingPacked)
	tk.Equal(t, "the status for a client that reads no packed files", ask("").Code, http.StatusOK)
}

func TestFilesLargerThanTheCacheAreStillSentAndTaken(t *testing.T) {
	tk.Slow(t, "it waits for room in the cache")
	for name, settings := range map[string]func(*testing.T) []string{
		"disk": func(*testing.T) []string { return []string{"cache-size", "30KB"} },
		"S3":   func(t *testing.T) []string { return append(onS3(t), "cache-size", "30KB") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, child := family(t, tools1, tools2, settings(t)...)
			child.holdArchives(tools2)
			child.servesFiles(tools1, "Accept-Encoding", "zstd")
			child.servesFilesFromTheStore(tools2)
			tk.Lacks(t, child.log.String(), "cannot take an archive", "job failed")
		})
	}
}

// largeTool returns a version that unpacks to a megabyte, and has nothing in common with any other.
func largeTool(n int) fakehub.Archive {
	files := map[string][]byte{"tool": bytes.Repeat(tk.Data(uint64(n), 250_000), 4)}
	return fakehub.NewArchive(fakehub.ToolArchive(n).Name.String(), files)
}

func TestUnpackedFilesGiveWayToTheStore(t *testing.T) {
	r := start(t, nil, "allow", "*/*", "data-dir", smallDisk(t, 8))
	r.holdArchives(largeTool(1), largeTool(2))
	for _, i := range r.plainFiles(6, 500_000) {
		r.want(200, i.resolve())
	}
	r.want(200, "/readyz")
}

func TestAFullDiskRefusesAFileAndStillSendsItsArchive(t *testing.T) {
	disk := smallDisk(t, 8)
	r := startWithTools(t, "data-dir", disk)
	module := fakehub.NewArchive("acme/tools/v1.0.0/module.zip", tools1.Files)
	r.holdArchives(module)
	other := takeAllSpace(t, disk)
	r.serves(remote.ContentPath(module.Record(), "/tree"), module.Tree().Encode())
	tk.Contains(t, string(r.want(503, fileRoute(module, "tool")).body), "disk")
	r.serves(source.DownloadPath(module.Name), module.Data)
	tk.OK(t, os.Remove(other))
	r.servesFiles(module)
}
