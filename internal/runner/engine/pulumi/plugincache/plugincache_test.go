package plugincache_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/codec/unpack"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/plugincache"
	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
)

var files = fakehub.ExamplePlugin

func archiveOf(t *testing.T, data []byte) string {
	return tk.WriteFile(t, filepath.Join(t.TempDir(), "plugin.tar.gz"), data)
}

func install(t *testing.T, c plugincache.Cache, plugin pulumidist.Plugin, archive string, replace bool) error {
	extract := func(dir string) error {
		tk.OK(t, machine.EmptyDir(dir, 0o755))
		_, err := unpack.Extract(archive, artifact.Digest{}, dir)
		return err
	}
	return c.Install(t.Context(), plugin, plugincache.Steps{Replace: replace, Fill: extract, Placed: func() {}})
}

func withFiles(t *testing.T, versions ...string) plugincache.Cache {
	c := plugincache.Cache(t.TempDir())
	for _, version := range versions {
		plugin := files
		plugin.Version = version
		tk.OK(t, install(t, c, plugin, archiveOf(t, fakehub.PluginArchive(plugin, []byte("x"))), false))
	}
	return c
}

func TestPluginsAreListedByVersion(t *testing.T) {
	c := withFiles(t, "1.10.0", "1.9.0")
	tk.Equal(t, "the list", fmt.Sprint(c.Installed()), "[resource-files-v1.9.0 resource-files-v1.10.0]")
	newer, _ := c.Newer(files)
	tk.Equal(t, "a newer one", newer.Version, "1.9.0")
}

func TestAFailedReplacementLeavesWhatWasInstalled(t *testing.T) {
	c := withFiles(t, files.Version)
	whole := fakehub.PluginArchive(files, tk.Data(1, 9000))
	tk.Is(t, install(t, c, files, archiveOf(t, whole[:len(whole)/2]), true), artifact.ErrCorrupt)
	tk.Equal(t, "installed", c.Has(files), true)
}

func TestSourceCodeIsLeftToPulumi(t *testing.T) {
	c := withFiles(t)
	archive := archiveOf(t, fakehub.TarGz(map[string][]byte{pulumidist.SourceMarker: []byte("runtime: nodejs")}))
	tk.Is(t, install(t, c, files, archive, false), plugincache.ErrNeedsPulumi)
	tk.Equal(t, "folders", len(c.List()), 0)
}

func TestOnlyADamagedPluginIsDisowned(t *testing.T) {
	c := withFiles(t, files.Version)
	for _, damaged := range []bool{false, true} {
		tk.OK(t, c.DisownIf(t.Context(), files, func() bool { return damaged }))
		tk.Equal(t, fmt.Sprint("installed, when damaged is ", damaged), c.Has(files), !damaged)
	}
	tk.OK(t, c.Remove(t.Context(), files))
	tk.Equal(t, "folders after it is removed", len(c.List()), 0)
}
