package fetch_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/runner/fetch"
	"github.com/planton-mirror/planton-mirror/internal/runner/installed"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/testmirror"
	"github.com/planton-mirror/planton-mirror/internal/test/testproject"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

var (
	random = tofudist.Provider{Host: tofudist.TofuRegistry, Namespace: "hashicorp", Type: "random"}
	linux  = platform.Platform{OS: "linux", Arch: "amd64"}
	darwin = platform.Platform{OS: "darwin", Arch: "arm64"}
)

func withAndWithoutAMirror(t *testing.T, test func(*testing.T, *testproject.Site)) {
	t.Run("direct", func(t *testing.T) { test(t, testproject.New(t)) })
	t.Run("mirror", func(t *testing.T) {
		s := testproject.New(t)
		testmirror.Start(t, s)
		test(t, s)
	})
}

func TestProviderVersionsComeOldestFirst(t *testing.T) {
	withAndWithoutAMirror(t, func(t *testing.T, s *testproject.Site) {
		s.Registry.Publish("random", "3.10.0", linux, darwin)
		s.Registry.Publish("random", "3.9.0", linux)
		versions, err := s.Project().Fetcher.ProviderVersions(t.Context(), random)
		tk.OK(t, err)
		tk.Equal(t, "versions", fmt.Sprint(versions), "[{3.9.0 [linux/amd64]} {3.10.0 [darwin/arm64 linux/amd64]}]")

		_, err = s.Project().Fetcher.ProviderVersions(t.Context(), fakehub.ProviderPackage("randmo", "").Provider)
		tk.Is(t, err, artifact.ErrAbsent, "there is no provider registry.opentofu.org/hashicorp/randmo")
	})
}

func TestAProviderIsFetchedAndStagedAsAnyArchive(t *testing.T) {
	withAndWithoutAMirror(t, func(t *testing.T, s *testproject.Site) {
		fetched := s.Registry.Publish("random", "3.9.0")
		p := s.Project()
		file, err := p.Fetcher.Named(t.Context(), fetched.Name)
		tk.OK(t, err)
		tk.Equal(t, "the zip", file.Content, fetched.Blob())
		tk.Equal(t, "verified", file.Verified, true)

		staged := s.Registry.Publish("random", "3.10.0", linux)
		dir := filepath.Join(t.TempDir(), "provider")
		installer := installed.Installer{Fetcher: p.Fetcher, Cache: p.Cache}
		_, err = installer.Stage(t.Context(), fetch.Order{Pin: lockfile.Pin{Name: staged.Name}}, dir)
		tk.OK(t, err)
		tk.Equal(t, "the files", testproject.FilesIn(dir), "LICENSE terraform-provider-random_v3.10.0")
	})
}

func TestAProviderThatFailsItsChecksIsNotKept(t *testing.T) {
	withAndWithoutAMirror(t, func(t *testing.T, s *testproject.Site) {
		name := s.Registry.Publish("random", "3.9.0").Name
		for _, quirk := range []fakehub.Quirk{fakehub.WrongChecksum, fakehub.WrongSignature, fakehub.WrongBytes} {
			s.Registry.SetQuirk("random", quirk)
			p := s.Project()
			_, err := p.Fetcher.Named(t.Context(), name)
			tk.Is(t, err, artifact.ErrCorrupt)
			tk.Equal(t, "files in the cache", len(p.Cache.List()), 0)
		}
	})
}

func TestAMirrorWhoseRegistryIsAwayListsWhatItHoldsAndSaysSo(t *testing.T) {
	s := testproject.New(t)
	testmirror.Start(t, s)
	tk.Must(s.Project().Fetcher.Named(t.Context(), s.Registry.Publish("random", "3.9.0", linux).Name))
	s.Registry.Publish("random", "3.10.0", linux)
	s.Registry.Fail(http.StatusTeapot) // a status that is not tried again

	versions, err := s.Project().Fetcher.ProviderVersions(t.Context(), random)
	tk.OK(t, err)
	tk.Equal(t, "versions", fmt.Sprint(versions), "[{3.9.0 [linux/amd64]}]")
	tk.Contains(t, s.Notices.String(), "that the mirror holds", "answered 418")
}

func TestAProviderFromABundleIsListedWithNoRequest(t *testing.T) {
	s := testproject.New(t)
	p := s.Project()
	for _, version := range []string{"3.8.0", "3.9.0"} {
		tk.Must(p.Fetcher.Named(t.Context(), s.Registry.Publish("random", version, linux).Name))
	}
	blocked := tk.Must(tofudist.Package{Provider: random, Version: "3.9.0", Platform: linux}.Name())
	// This is what an import leaves, beside the zips.
	tk.WriteFile(t, filepath.Join(p.Cache.Dir, "decisions.json"), tk.Must(json.Marshal([]wire.Event{
		{ID: "1", Kind: wire.Define, Subject: random.Source(), Source: &source.Source{Name: random.Source()}},
		{ID: "2", Kind: wire.Block, Subject: blocked.String()},
	})))
	s.Registry.Requests()

	versions, err := s.Project().Fetcher.ProviderVersions(t.Context(), random)
	tk.OK(t, err)
	tk.Equal(t, "versions", fmt.Sprint(versions), "[{3.8.0 [linux/amd64]}]")
	tk.Equal(t, "requests", len(s.Registry.Requests()), 0)
}
