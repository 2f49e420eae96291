package outdated_test

import (
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/runner/locking"
	"github.com/planton-mirror/planton-mirror/internal/runner/outdated"
	"github.com/planton-mirror/planton-mirror/internal/runner/pins"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/testproject"
)

func TestAPluginWaitsForItsComponent(t *testing.T) {
	site := testproject.New(t)
	publish := func(tag, pluginVersion string) {
		plugin := fakehub.ExamplePlugin
		plugin.Version = pluginVersion
		site.Hub.PutPlugin(plugin, fakehub.PluginArchive(plugin, []byte(pluginVersion)))
		site.Publish(tag, "a", fakehub.GoProgram("example.com/a", "github.com/pulumi/pulumi-files/sdk@v"+pluginVersion))
	}
	publish("v0.3.1", "1.0.0")
	manifest := tk.WriteFile(t, "a.yaml", "apiVersion: example.project-planton.org/v1\nkind: A")
	tk.Must(locking.Write(t.Context(), site.Unlocked(), []string{manifest}, pins.Options{Upgrade: true, NoCLI: true}))
	publish("v0.3.2", "1.1.0")

	site.NewMachine()
	p := site.Project()
	rows := tk.Must(outdated.List(t.Context(), p))
	tk.Equal(t, "the component", rows[0].Status, outdated.Outdated)
	tk.Equal(t, "the plugin", rows[1].Status, outdated.Held)
	tk.Equal(t, "its newest", rows[1].Newest, "v1.1.0")
	tk.Equal(t, "files downloaded", len(p.Cache.List()), 0)

	tk.Must(locking.Write(t.Context(), site.Unlocked(), nil, pins.Options{Upgrade: true}))
	tk.Contains(t, site.Notices.String(),
		"Moved the component a from v0.3.1 to v0.3.2", "Added the plugin resource-files-v1.1.0", "beside v1.0.0")

	site.Hub.Close()
	for _, row := range tk.Must(outdated.List(t.Context(), site.Project())) {
		tk.Equal(t, row.Name+", with its origin away", row.Status, outdated.Unknown)
	}
}
