package locking_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/codec/tree"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/plugincache"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/plugins"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/pulumicli"
	"github.com/planton-mirror/planton-mirror/internal/runner/pins"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/testmirror"
	"github.com/planton-mirror/planton-mirror/internal/test/testproject"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
)

var forged = tk.Data(9, len(provider))

// forgeFiles makes the mirror list and send another program, and leaves the archive as it is.
func (f *fleet) forgeFiles() {
	f.mirror.Change(func(a *testmirror.Answer) {
		if a.Route == "tree" {
			a.Replace(withSumsOf(forged, a.Body))
		}
		if a.Route == "file" && a.Status == http.StatusNotFound {
			a.Replace(forged)
		}
	})
}

func TestALockedJobTakesNoListButTheLocks(t *testing.T) {
	f := newFleet(t, pins.Options{})
	f.forgeFiles()
	tk.OK(t, f.fetchLock())
	f.hasProvider("1.0.0", provider)
	tk.Contains(t, f.Notices.String(), "Fetching the whole of", "but the lock requires")
}

func TestWhatAnUnlockedRunTookOnTheMirrorsWordDoesNotPassALock(t *testing.T) {
	for _, format := range []int{1, 2} {
		t.Run(fmt.Sprint("format ", format), func(t *testing.T) {
			f := newFleet(t, pins.Options{Format: format})
			f.forgeFiles()
			tk.OK(t, f.installUnlocked("1.0.0", plugins.InstallOptions{}))
			f.hasProvider("1.0.0", forged)
			f.mirror.Change(nil)
			tk.OK(t, f.fetchLock())
			f.hasProvider("1.0.0", provider)
		})
	}
}

// forgeContent makes the mirror send other bytes for a name, with their BLAKE3 beside the true SHA-256.
func (f *fleet) forgeContent(name artifact.Name, other []byte) {
	f.mirror.Change(func(a *testmirror.Answer) {
		testmirror.AsFirstRelease(a)
		var r artifact.Record
		if json.Unmarshal(a.Body, &r) == nil && r.Name == name {
			r.Blake3 = sumsOf(other).Blake3
			r.Content.Size = int64(len(other))
			a.Replace(tk.Must(json.Marshal(r)))
		}
		if a.Route == "content" {
			a.Replace(other)
		}
	})
}

func TestAnArchiveIsHeldToItsSHA256EvenWithNoLock(t *testing.T) {
	f := newFleet(t, pins.Options{})
	f.forgeContent(f.plugin, fakehub.PluginArchive(pluginAt("1.0.0"), forged))
	tk.Is(t, f.installUnlocked("1.0.0", plugins.InstallOptions{}), artifact.ErrCorrupt, "wrong bytes")
	f.hasNoPlugin()
}

func TestAComponentThatOnlyTheMirrorVouchedForIsNeitherRunUnderALockNorLocked(t *testing.T) {
	for _, format := range []int{1, 2} {
		t.Run(fmt.Sprint("format ", format), func(t *testing.T) {
			f := newFleet(t, pins.Options{Format: format})
			pin := tk.Must(lockfile.Read(lockfile.FileName)).Pins(nil)[0]
			f.forgeContent(pin.Name, fakehub.GoProgram("example.com/forged"))
			file := tk.Must(f.Unlocked().Fetcher.Named(t.Context(), pin.Name))
			tk.Is(t, file.Prove(), artifact.ErrCorrupt)

			_, err := f.Project().Fetcher.Pinned(t.Context(), pin)
			tk.Is(t, err, artifact.ErrCorrupt)
			tk.OK(t, os.Remove(lockfile.FileName))
			_, err = write(t, f.Site, "v1.0.0", pins.Options{Format: format, NoCLI: true}, "a.yaml")
			tk.Is(t, err, artifact.ErrCorrupt)
		})
	}
}

func TestARecordsWrongBlake3CostsOnlyASecondDownload(t *testing.T) {
	f := newFleet(t, pins.Options{})
	pin := tk.Must(lockfile.Read(lockfile.FileName)).Pins(nil)[0]
	f.mirror.Change(func(a *testmirror.Answer) {
		a.Body = bytes.ReplaceAll(a.Body, []byte(pin.Blake3.String()), []byte(artifact.Blake3{1}.String()))
	})
	file := tk.Must(f.Unlocked().Fetcher.Named(t.Context(), pin.Name))
	tk.Equal(t, "the BLAKE3", file.Blake3, pin.Blake3)
	tk.Equal(t, "downloads", f.mirror.Routes(), "content content")
}

func TestALockThatContradictsItselfIsNamedAndMended(t *testing.T) {
	other := verify.Bytes(nil).Digest
	for name, edit := range map[string]func(*lockfile.Lock){
		"a tree":   func(l *lockfile.Lock) { l.Plugins[0].Files[0].Tree = other },
		"a BLAKE3": func(l *lockfile.Lock) { l.Components[0].Files[0].Blake3 = artifact.Blake3{1} },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t, pins.Options{})
			f.editLock(edit)
			tk.Is(t, f.fetchLock(), lockfile.ErrInconsistent, "planton lock --format 2")
			tk.Must(write(t, f.Site, "v1.0.0", pins.Options{Format: 2}, "a.yaml"))
			tk.OK(t, f.fetchLock())
		})
	}
}

func TestAnotherDigestInTheLockIsNoticedOnAWarmMachine(t *testing.T) {
	f := newFleet(t, pins.Options{})
	tk.OK(t, f.fetchLock())
	f.editLock(func(l *lockfile.Lock) { l.Plugins[0].Files[0].Digest = verify.Bytes(nil).Digest })
	tk.Is(t, f.fetchLock(), artifact.ErrCorrupt, "requires")
}

// faults are what can happen to one answer.
var faults = map[string]func(*testmirror.Answer){
	"a flipped byte": func(a *testmirror.Answer) { a.Body[len(a.Body)/2] ^= 1 },
	"a cut":          func(a *testmirror.Answer) { a.Body = a.Body[:len(a.Body)/2] },
	"more bytes":     func(a *testmirror.Answer) { a.Body = append(a.Body, a.Body...) },
	"other bytes":    func(a *testmirror.Answer) { a.Replace(forged) },
	"a way out": func(a *testmirror.Answer) {
		a.Replace(bytes.ReplaceAll(a.Body, []byte(`"LICENSE"`), []byte(`"../LICENSE"`)))
	},
	"a refusal": func(a *testmirror.Answer) { a.Fail(fault.Refused("no")) },
	"an outage": func(a *testmirror.Answer) { a.Fail(fault.New(fault.ErrOffline, "away")) },
}

// Each fault strikes every answer of one route. The archive is then the way out, unless that is struck too.
func TestNoFaultOnAnyRouteInstallsAWrongOrPartialPlugin(t *testing.T) {
	f := newFleet(t, pins.Options{})
	next := tk.Edited(provider, 1)
	f.mirror.Hold(f.publishPlugin("1.1.0", next))
	for name, strike := range faults {
		for _, routes := range []string{"tree", "delta", "delta file", "delta file content", "tree content"} {
			t.Log(name, "on", routes)
			f.NewMachine()
			f.mirror.Change(nil)
			tk.OK(t, f.installUnlocked("1.0.0", plugins.InstallOptions{}))
			f.mirror.Change(func(a *testmirror.Answer) {
				if slices.Contains(strings.Fields(routes), a.Route) {
					strike(a)
				}
			})
			err := f.installUnlocked("1.1.0", plugins.InstallOptions{})
			if !strings.Contains(routes, "content") || name == "a way out" { // which only a list can show
				tk.OK(t, err)
				f.hasProvider("1.1.0", next)
				continue
			}
			tk.Equal(t, "the error has a kind", fault.Known(err), true)
			tk.OK(t, plugincache.Default().Remove(t.Context(), pluginAt("1.0.0")))
			f.hasNoPlugin()
		}
	}
}

func TestAnArchiveThatLeavesItsFolderIsNeitherInstalledNorLocked(t *testing.T) {
	f := newFleet(t, pins.Options{})
	archive := fakehub.TarGz(map[string][]byte{"a": provider, "z/../../out": nil})
	f.mirror.Hold(f.Hub.PutPlugin(pluginAt("2.0.0"), archive))
	tk.Is(t, f.installUnlocked("2.0.0", plugins.InstallOptions{}), artifact.ErrCorrupt, "leads outside the folder")
	f.hasNoPlugin()
	_, err := write(t, f.Site, "v1.0.0", pins.Options{Plugins: []pulumidist.Plugin{pluginAt("2.0.0")}}, "a.yaml")
	tk.Is(t, err, artifact.ErrCorrupt, "leads outside the folder")
}

func TestAnArchiveOfTooManyFilesIsLockedAndTakenWhole(t *testing.T) {
	f := newFleet(t, pins.Options{})
	many := map[string][]byte{providerFile: provider}
	for i := range tree.MaxMembers {
		many[strconv.Itoa(i)] = nil
	}
	f.Hub.PutPlugin(pluginAt("2.0.0"), fakehub.TarGz(many))
	lock := tk.Must(write(t, f.Site, "v1.0.0", pins.Options{Plugins: []pulumidist.Plugin{pluginAt("2.0.0")}}, "a.yaml"))
	tk.Equal(t, "its tree", lock.Plugins[1].Files[0].Tree, artifact.Digest{})
	f.NewMachine()
	tk.OK(t, f.fetchLock())
	f.hasProvider("2.0.0", provider)
}
func TestWhatIsBlockedIsRemovedWithOrWithoutALock(t *testing.T) {
	for _, locked := range []bool{true, false} {
		f := newFleet(t, pins.Options{})
		tk.OK(t, f.fetchLock())
		f.mirror.Change(func(a *testmirror.Answer) { a.Fail(fault.New(fault.ErrBlocked, "it bites")) })
		p := f.Unlocked("pulumi-version", pulumiVersion)
		if locked {
			p = f.Project()
		}
		_, err := pulumicli.New(p).Get(t.Context(), pulumicli.Core)
		tk.Is(t, err, fault.ErrBlocked, "it bites")
		tk.Equal(t, "the CLI", testproject.FilesIn(f.cliDir()), "")
		tk.Is(t, plugins.New(p).Ensure(t.Context(), pluginAt("1.0.0")), fault.ErrBlocked, "it bites")
		f.hasNoPlugin()
	}
}
