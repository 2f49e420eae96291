package locking_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/assetkind"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/plugincache"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/plugins"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/pulumicli"
	"github.com/planton-mirror/planton-mirror/internal/runner/fetch"
	"github.com/planton-mirror/planton-mirror/internal/runner/locking"
	"github.com/planton-mirror/planton-mirror/internal/runner/pins"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/testmirror"
	"github.com/planton-mirror/planton-mirror/internal/test/testproject"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
)

// fleet is a mirror that holds one job, with a lock of it, and a machine that has nothing yet.
type fleet struct {
	*testproject.Site
	t      *testing.T
	mirror *testmirror.Front
	plugin artifact.Name
}

var (
	provider = tk.Data(1, 100_000)
	cliCore  = tk.Data(2, 100_000)
)

const providerFile = "pulumi-resource-files"

func newFleet(t *testing.T, opts pins.Options) *fleet {
	f := &fleet{Site: testproject.New(t), t: t}
	f.mirror = testmirror.StartBehindFront(t, f.Site)
	f.Publish("v1.0.0", "a", fakehub.GoProgram("example.com/a", filesSDK))
	f.plugin = f.publishPlugin("1.0.0", provider)
	f.PublishPulumiWith(pulumiVersion, map[string][]byte{
		"pulumi/pulumi": cliCore, "pulumi/pulumi-language-go": tk.Data(3, 100_000),
	})
	tk.Must(write(t, f.Site, "v1.0.0", opts, manifestOf(t, "a.yaml", "A")))
	f.mirror.Hold()
	f.mirror.Routes()
	f.NewMachine()
	return f
}

func pluginAt(version string) pulumidist.Plugin {
	return pulumidist.Plugin{Kind: "resource", Name: "files", Version: version}
}

func (f *fleet) publishPlugin(version string, program []byte) artifact.Name {
	return f.Hub.PutPlugin(pluginAt(version), fakehub.TarGz(map[string][]byte{
		providerFile: program, "LICENSE": []byte("the same in every version"),
	}))
}

func (f *fleet) fetchLock(settings ...string) error {
	_, err := locking.Fetch(f.t.Context(), f.Project(settings...), platform.Host())
	return err
}

func (f *fleet) installUnlocked(version string, opts plugins.InstallOptions) error {
	return plugins.New(f.Unlocked()).Install(f.t.Context(), pluginAt(version), opts)
}

func pluginDir(version string) string { return plugincache.Default().Dir(pluginAt(version)) }

func (f *fleet) cliDir() string { return pulumicli.New(f.Unlocked()).Dir(pulumiVersion) }

func (f *fleet) hasProvider(version string, want []byte) {
	f.t.Helper()
	tk.Equal(f.t, "installed", plugincache.Default().Has(pluginAt(version)), true)
	tk.OK(f.t, verify.Sums{Blob: verify.Bytes(want)}.CheckFile(filepath.Join(pluginDir(version), providerFile)))
}

// hasNoPlugin also fails on a stage that was left.
func (f *fleet) hasNoPlugin() {
	f.t.Helper()
	left := tk.Must(filepath.Glob(filepath.Join(string(plugincache.Default()), "*", "*")))
	tk.Equal(f.t, "files among the plugins", fmt.Sprint(left), "[]")
}

func (f *fleet) cachedArchives() (assets []string) {
	for _, file := range f.Unlocked().Cache.List() {
		if assetkind.Of(file.Name).HasFiles() {
			assets = append(assets, file.Name.Asset())
		}
	}
	return assets
}

func (f *fleet) editLock(edit func(*lockfile.Lock)) {
	lock := tk.Must(lockfile.Read(lockfile.FileName))
	edit(lock)
	tk.OK(f.t, lock.Write(lockfile.FileName))
}

func TestAFreshJobTakesOnlyTheFilesThatItNeeds(t *testing.T) {
	f := newFleet(t, pins.Options{})
	tk.OK(t, f.fetchLock())
	tk.Equal(t, "downloads", f.mirror.Routes(), "content content file file file tree tree")
	f.hasProvider("1.0.0", provider)
	tk.Equal(t, "the CLI", testproject.FilesIn(f.cliDir()), "pulumi/pulumi")
	tk.Equal(t, "archives that are kept", len(f.cachedArchives()), 0)
	tk.Contains(t, f.Notices.String(), "as 1 of its 2 files")
}

func TestAWarmJobDownloadsNothingAndNeedsNoMirror(t *testing.T) {
	f := newFleet(t, pins.Options{})
	tk.OK(t, f.fetchLock())
	f.mirror.Routes()
	f.mirror.Change(func(a *testmirror.Answer) { a.Fail(fault.New(fault.ErrOffline, "away")) })
	tk.OK(t, f.fetchLock("locked", "true"))
	tk.Equal(t, "downloads", f.mirror.Routes(), "")
}

func TestTheLanguageHostsAreAddedWhenTheyAreNeeded(t *testing.T) {
	f := newFleet(t, pins.Options{})
	tk.OK(t, f.fetchLock())
	f.mirror.Routes()
	tk.OK(t, f.fetchLock("language-hosts", "true"))
	tk.Equal(t, "downloads", f.mirror.Routes(), "file")
	tk.Equal(t, "the CLI", testproject.FilesIn(f.cliDir()), "pulumi/pulumi pulumi/pulumi-language-go")
	tk.OK(t, f.fetchLock("language-hosts", "true"))
	tk.Equal(t, "later downloads", f.mirror.Routes(), "")
}

func TestLanguageHostsThatCannotBeHadLeaveASoundCLI(t *testing.T) {
	f := newFleet(t, pins.Options{})
	tk.OK(t, f.fetchLock())
	f.mirror.Change(func(a *testmirror.Answer) { a.Fail(fault.New(fault.ErrOffline, "away")) })
	tk.Is(t, f.fetchLock("language-hosts", "true"), pulumicli.ErrNoLanguageHosts, "--language-hosts")
	tk.OK(t, f.fetchLock())
}

func TestWhateverIsChangedInALockedFolderIsMended(t *testing.T) {
	for name, change := range map[string]func(*fleet) string{
		"a byte, with size and time kept": func(f *fleet) string {
			path := filepath.Join(pluginDir("1.0.0"), providerFile)
			modified := tk.Must(os.Stat(path)).ModTime()
			tk.WriteFile(t, path, tk.Data(9, len(provider)))
			tk.OK(t, os.Chtimes(path, modified, modified))
			return "The plugin resource-files-v1.0.0 must be installed again"
		},
		"an added file": func(*fleet) string {
			tk.WriteFile(t, filepath.Join(pluginDir("1.0.0"), "PulumiPlugin.yaml"), "runtime: other")
			return "PulumiPlugin.yaml is not what the archive holds"
		},
		"a language host that was not asked for": func(f *fleet) string {
			tk.WriteFile(t, filepath.Join(f.cliDir(), "pulumi", "pulumi-language-go"), "other")
			return "pulumi-language-go is not what the archive holds"
		},
		"a lost file": func(*fleet) string {
			tk.OK(t, os.Remove(filepath.Join(pluginDir("1.0.0"), "LICENSE")))
			return "such as LICENSE"
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t, pins.Options{})
			tk.OK(t, f.fetchLock())
			notice := change(f)
			tk.OK(t, f.fetchLock())
			tk.Contains(t, f.Notices.String(), notice)
			f.hasProvider("1.0.0", provider)
			tk.Equal(t, "the plugin", testproject.FilesIn(pluginDir("1.0.0")), "LICENSE "+providerFile)
			tk.Equal(t, "the CLI", testproject.FilesIn(f.cliDir()), "pulumi/pulumi")
		})
	}
}

func TestAKeptTreeThatWasChangedCountsForNothing(t *testing.T) {
	f := newFleet(t, pins.Options{})
	tk.OK(t, f.fetchLock())
	other := tk.Data(9, len(provider))
	tk.WriteFile(t, filepath.Join(pluginDir("1.0.0"), providerFile), other)
	for _, path := range tk.Must(filepath.Glob(filepath.Join(f.Unlocked().Cache.Dir, "trees", "*"))) {
		tk.WriteFile(t, path, withSumsOf(other, []byte(testproject.Read(path))))
	}
	tk.OK(t, f.fetchLock())
	f.hasProvider("1.0.0", provider)
}

func sumsOf(data []byte) verify.Sums { return tk.Must(verify.Copy(io.Discard, bytes.NewReader(data))) }

// withSumsOf puts another program's sums in place of the provider's.
func withSumsOf(other, text []byte) []byte {
	was, is := sumsOf(provider), sumsOf(other)
	swap := strings.NewReplacer(was.Blob.Digest.Hex(), is.Blob.Digest.Hex(), was.Blake3.String(), is.Blake3.String())
	return []byte(swap.Replace(string(text)))
}

func TestTheNextVersionComesAsADelta(t *testing.T) {
	f := newFleet(t, pins.Options{})
	tk.OK(t, f.fetchLock())
	next := tk.Edited(provider, 1)
	f.publishPlugin("1.1.0", next)
	f.mirror.Routes()
	tk.OK(t, f.installUnlocked("1.1.0", plugins.InstallOptions{}))
	routes, sent := f.mirror.Downloads()
	tk.Equal(t, "downloads", routes, "delta tree")
	if sent > len(next)/20 {
		t.Errorf("got %d bytes, want under a twentieth of %d", sent, len(next))
	}
	f.hasProvider("1.1.0", next)
	tk.Contains(t, f.Notices.String(), "with deltas from v1.0.0")
}

func TestADamagedBaseLeadsToTheWholeFile(t *testing.T) {
	f := newFleet(t, pins.Options{})
	tk.OK(t, f.fetchLock())
	tk.WriteFile(t, filepath.Join(pluginDir("1.0.0"), providerFile), tk.Data(9, len(provider)))
	tk.WriteFile(t, filepath.Join(pluginDir("1.0.0"), "LICENSE"), "other")
	next := tk.Edited(provider, 1)
	f.publishPlugin("1.1.0", next)
	f.mirror.Routes()
	tk.OK(t, f.installUnlocked("1.1.0", plugins.InstallOptions{}))
	tk.Equal(t, "downloads", f.mirror.Routes(), "delta file file tree")
	f.hasProvider("1.1.0", next)
}

func TestALockOfTheFirstFormatTakesAndKeepsWholeArchives(t *testing.T) {
	f := newFleet(t, pins.Options{Format: lockfile.FirstFormat})
	tk.OK(t, f.fetchLock())
	tk.Equal(t, "downloads", f.mirror.Routes(), "content content content content")
	tk.Equal(t, "archives that are kept", len(f.cachedArchives()), 2)
	tk.Equal(t, "the CLI", testproject.FilesIn(f.cliDir()), "pulumi/pulumi pulumi/pulumi-language-go")
}

func TestAChecksumTakesTheWholeArchive(t *testing.T) {
	f := newFleet(t, pins.Options{})
	checksum := tk.Must(lockfile.Read(lockfile.FileName)).Plugins[0].Files[0].Digest
	opts := plugins.InstallOptions{Checksum: checksum}
	tk.OK(t, plugins.New(f.Project()).Install(t.Context(), pluginAt("1.0.0"), opts))
	tk.Equal(t, "downloads", f.mirror.Routes(), "content")
	f.hasProvider("1.0.0", provider)
}

func TestAnOlderMirrorSendsEachArchiveOnce(t *testing.T) {
	f := newFleet(t, pins.Options{})
	f.mirror.Change(testmirror.AsFirstRelease)
	tk.OK(t, f.fetchLock())
	tk.OK(t, f.fetchLock("language-hosts", "true"))
	tk.Equal(t, "downloads", f.mirror.Routes(), "content content content content tree tree")
	tk.Equal(t, "archives that are kept", len(f.cachedArchives()), 0)
	tk.Lacks(t, f.Notices.String(), "cannot be had")
}

func TestALockKeepsItsFormatUntilItIsTold(t *testing.T) {
	f := newFleet(t, pins.Options{Format: lockfile.FirstFormat})
	tk.Equal(t, "the format", tk.Must(write(t, f.Site, "v1.0.0", pins.Options{}, "a.yaml")).Format, 1)
	tk.Contains(t, f.Notices.String(), "--format 2")
	moved := tk.Must(write(t, f.Site, "v1.0.0", pins.Options{Format: 2}, "a.yaml"))
	tk.Equal(t, "the tree is unknown", moved.Plugins[0].Files[0].Tree.IsZero(), false)
	tk.Equal(t, "archives that are kept", len(f.cachedArchives()), 0)

	f.mirror.Routes()
	tk.Must(write(t, f.Site, "v1.0.0", pins.Options{}, "a.yaml"))
	tk.Equal(t, "downloads for a lock that does not change", f.mirror.Routes(), "")
}

func TestTheComponentsOfALockComeAsOneWholeAndDeltas(t *testing.T) {
	site := testproject.New(t)
	mirror := testmirror.StartBehindFront(t, site)
	var manifests []string
	for i, kind := range []string{"a", "b", "c"} {
		site.Publish("v1.0.0", kind, tk.Edited(provider, uint64(i)))
		manifests = append(manifests, manifestOf(t, kind+".yaml", kind))
	}
	tk.Must(write(t, site, "v1.0.0", pins.Options{NoCLI: true}, manifests...))
	site.NewMachine()
	mirror.Routes()
	tk.Must(locking.Fetch(t.Context(), site.Project(), platform.Host()))
	tk.Equal(t, "downloads", mirror.Routes(), "content delta delta")
}

func TestJobsThatTakeTheirTurnsInOppositeOrdersBothFinish(t *testing.T) {
	site := testproject.New(t)
	testmirror.Start(t, site)
	var names []artifact.Name
	for i, kind := range []string{"a", "b", "c"} {
		names = append(names, site.Publish("v1.0.0", kind, tk.Edited(provider, uint64(i))))
	}
	var jobs sync.WaitGroup
	for _, order := range [][]int{{0, 1, 2}, {2, 1, 0}} {
		fetcher := site.Unlocked().Fetcher
		jobs.Go(func() {
			fetch.Siblings(t.Context(), len(order), func(ctx context.Context, i int) {
				if _, err := fetcher.Named(ctx, names[order[i]]); err != nil {
					t.Error(err)
				}
			})
		})
	}
	jobs.Wait()
	tk.Equal(t, "files in the cache", len(site.Unlocked().Cache.List()), len(names))
}

func TestAFolderWithNoRecordIsABaseToo(t *testing.T) {
	f := newFleet(t, pins.Options{})
	tk.WriteFile(t, filepath.Join(pluginDir("1.0.0"), providerFile), provider)
	next := tk.Edited(provider, 1)
	f.publishPlugin("1.1.0", next)
	tk.OK(t, f.installUnlocked("1.1.0", plugins.InstallOptions{}))
	tk.Equal(t, "downloads", f.mirror.Routes(), "delta file tree tree")
	f.hasProvider("1.1.0", next)
}
