package project

import (
	"os"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/config/clientconfig"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/download"
	"github.com/planton-mirror/planton-mirror/internal/runner/plugincache"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestCheckInstalledGivesTheFix(t *testing.T) {
	t.Setenv("PULUMI_HOME", t.TempDir())
	s := tk.Must(clientconfig.Load(map[string]string{"home": t.TempDir(), "mirror": ""}))
	p := &Project{Downloader: tk.Must(download.New(s, nil, nil)), Lock: &lockfile.Lock{}}
	plugin := fakehub.ExamplePlugin
	archive := tk.WriteFile(t, s.Path("plugin.tar.gz"), fakehub.PluginArchive(plugin, tk.Data(1, 1000)))
	tk.OK(t, p.InstallPlugin(t.Context(), plugin, InstallOptions{File: archive}))
	count, err := p.CheckInstalled(t.Context())
	tk.OK(t, err)
	tk.Equal(t, "installations", count, 1)

	folder := plugincache.Default().Folder(plugin)
	tk.OK(t, os.Truncate(folder.Dir+"/"+folder.Program, 10))
	tk.WriteFile(t, p.ownPulumi(defaultPulumi).Path, "")
	_, err = p.CheckInstalled(t.Context())
	tk.Is(t, err, artifact.ErrCorrupt, "planton plugin install resource files 1.0.0",
		"delete "+s.Path("cli", defaultPulumi))
}
