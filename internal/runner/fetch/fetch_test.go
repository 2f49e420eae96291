package fetch_test

import (
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/testmirror"
	"github.com/planton-mirror/planton-mirror/internal/test/testproject"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// bothWays runs a test with no mirror, and through one.
func bothWays(t *testing.T, test func(*testing.T, *testproject.Site)) {
	t.Run("direct", func(t *testing.T) { test(t, testproject.New(t)) })
	t.Run("mirror", func(t *testing.T) {
		site := testproject.New(t)
		testmirror.Start(t, site)
		test(t, site)
	})
}

func digestOf(text string) artifact.Digest { return verify.Bytes([]byte(text)).Digest }

func TestContentIsDownloadedOnce(t *testing.T) {
	bothWays(t, func(t *testing.T, site *testproject.Site) {
		name := site.Publish("v1.0.0", "a", []byte("program"))
		var racers sync.WaitGroup
		for range 3 {
			fetcher := site.Project().Fetcher
			racers.Go(func() {
				tk.Equal(t, "the content", testproject.Read(tk.Must(fetcher.Named(t.Context(), name)).Path), "program")
			})
		}
		racers.Wait()
		tk.Equal(t, "downloads", strings.Count(site.Notices.String(), "Fetched"), 1)
	})
}

func TestOtherContentThanIsPinnedIsNotKept(t *testing.T) {
	bothWays(t, func(t *testing.T, site *testproject.Site) {
		pin := lockfile.Pin{Name: site.Publish("v1.0.0", "a", []byte("program")), Digest: digestOf("another")}
		p := site.Project()
		_, err := p.Fetcher.Pinned(t.Context(), pin)
		tk.Is(t, err, artifact.ErrCorrupt, "the lock or checksum requires "+pin.Digest.String())
		tk.Equal(t, "cached files", len(p.Cache.List()), 0)
	})
}

func TestADamagedCopyIsFetchedAgain(t *testing.T) {
	bothWays(t, func(t *testing.T, site *testproject.Site) {
		name := site.Publish("v1.0.0", "a", []byte("program"))
		path := tk.Must(site.Project().Fetcher.Named(t.Context(), name)).Path
		tk.WriteFile(t, path, "pRogram")
		tk.Must(site.Project().Fetcher.Named(t.Context(), name))
		tk.Equal(t, "the content", testproject.Read(path), "program")
		tk.Contains(t, site.Notices.String(), "Fetching again, because")
	})
}

func TestTheFirstNameThatExistsIsTaken(t *testing.T) {
	bothWays(t, func(t *testing.T, site *testproject.Site) {
		missing := tk.Name(source.Default + "/v1.0.0/missing.gz")
		present := site.Publish("v1.0.0", "a", []byte("program"))
		f := tk.Must(site.Project().Fetcher.Fetch(t.Context(), missing, present))
		tk.Equal(t, "the name", f.Name, present)
	})
}

func TestIfNoNameExistsTheErrorIsTheFirsts(t *testing.T) {
	bothWays(t, func(t *testing.T, site *testproject.Site) {
		first, second := tk.Name(source.Default+"/v1/first.gz"), tk.Name(source.Default+"/v1/second.gz")
		_, err := site.Project().Fetcher.Fetch(t.Context(), first, second)
		tk.Is(t, err, artifact.ErrAbsent, "first.gz")
	})
}

func TestAPageInPlaceOfAProgramIsCorrupt(t *testing.T) {
	bothWays(t, func(t *testing.T, site *testproject.Site) {
		name := site.Publish("v1.0.0", "a", []byte("program"))
		site.Hub.Intercept(func(w http.ResponseWriter, _ *http.Request, _ artifact.Name, _ []byte) bool {
			_, _ = w.Write([]byte("<!doctype html><title>Sign in</title>"))
			return true
		})
		_, err := site.Project().Fetcher.Named(t.Context(), name)
		tk.Is(t, err, artifact.ErrCorrupt)
	})
}

func TestACachedCopyServesWhileTheMirrorIsAway(t *testing.T) {
	site := testproject.New(t)
	mirror := testmirror.Start(t, site)
	name := site.Publish("v1.0.0", "a", []byte("program"))
	tk.Must(site.Project().Fetcher.Named(t.Context(), name))
	mirror.Close()
	tk.OK(t, tk.Must(site.Project().Fetcher.Named(t.Context(), name)).Check())
}

func TestTheSameContentUnderANewTagIsCopied(t *testing.T) {
	site := testproject.New(t)
	testmirror.Start(t, site)
	for _, tag := range []string{"v1.0.0", "v1.0.1"} {
		name := site.Publish(tag, "a", tk.Data(1, 4096))
		tk.OK(t, tk.Must(site.Project().Fetcher.Named(t.Context(), name)).Check())
	}
	tk.Contains(t, site.Notices.String(), "v1.0.1: 0 B as a delta from")
}

func TestABlockFromABundleRemovesTheCachedCopy(t *testing.T) {
	site := testproject.New(t)
	pin := lockfile.Pin{Name: site.Publish("v1.0.0", "a", []byte("program")), Digest: digestOf("program")}
	p := site.Project()
	tk.Must(p.Fetcher.Pinned(t.Context(), pin))
	block := wire.Event{ID: "1", Kind: wire.Block, Subject: pin.Digest.String()}
	tk.OK(t, atomicfile.WriteJSON(filepath.Join(p.Cache.Dir, "decisions.json"), 0o644, []wire.Event{block}))

	tk.Is(t, p.Fetcher.CheckNotBlocked(t.Context(), pin), fault.ErrBlocked, "move to another release")
	_, err := p.Fetcher.Pinned(t.Context(), pin)
	tk.Is(t, err, fault.ErrBlocked, "by a bundle")
	tk.Equal(t, "cached files", len(p.Cache.List()), 0)
}

func TestLatestIsTheNewestFullRelease(t *testing.T) {
	bothWays(t, func(t *testing.T, site *testproject.Site) {
		for _, tag := range []string{"v0.3.9", "v0.3.10", "v0.3.10-pulumi.a.20260101.0"} {
			site.Publish(tag, "a", []byte(tag))
		}
		tk.Equal(t, "the tag", tk.Must(site.Project().Fetcher.Latest(t.Context(), source.Default)), "v0.3.10")
	})
}
