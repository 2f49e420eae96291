package web

import (
	"context"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofurc"
	"github.com/planton-mirror/planton-mirror/mirror/internal/web/holdings"
	"github.com/planton-mirror/planton-mirror/mirror/internal/web/paste"
)

// connectPage is the settings for each kind of client.
type connectPage struct {
	Shells               []tab
	NeedsToken           bool
	Planton, Tools, Curl paste.Command
	// Pulumi and Tofu are for a mirror that needs no token, and a machine that has no planton.
	Pulumi paste.Command
	Tofu   string
}

// Connect renders how to use the mirror.
func (s *Site) Connect(ctx context.Context, v Visit) ([]byte, error) {
	tofu, err := tofurc.NewMirror(v.Base, "")
	if err != nil {
		return nil, err
	}
	shell := s.shell(v)
	page := connectPage{
		NeedsToken: shell.Need != paste.NoToken,
		Planton:    s.firstFetch(ctx, v),
		Tools:      shell.Evaluate(),
		Curl:       shell.Download("/v1/whoami", ""),
		Pulumi:     shell.Export(pulumidist.MirrorEnv(v.Base, "")),
		Tofu:       strings.TrimSpace(tofu.Text()),
	}
	for _, system := range []string{"linux", "windows"} {
		on := platform.Platform{OS: system, Arch: "amd64"}
		name := paste.Shell{On: on}.Name()
		choice := tab{Label: name, Link: v.with("platform", on.String()), Current: name == shell.Name()}
		page.Shells = append(page.Shells, choice)
	}
	return render(s, v, "connect", "Connect", page)
}

// firstFetch returns a run of planton that shows the mirror at work: on something that it holds, if there is any.
func (s *Site) firstFetch(ctx context.Context, v Visit) paste.Command {
	view := s.view(v)
	sources, _ := view.Sources() // damage starts a rebuild, which the page then says
	for _, release := range newestReleases(view, sources) {
		found, _ := view.Search(ctx, holdings.Search{Source: release.Source, Tag: release.Tag})
		programs := slices.Concat(served(found.Items, holdings.Component), served(found.Items, holdings.Module))
		if len(programs) > 0 {
			chosen := nearest(programs, v.platform())
			return fetchOf(s.shell(v, chosen.Record), chosen)
		}
	}
	if fetch := s.firstStep(v).Fetch; fetch.Run != "" {
		return fetch
	}
	return s.shell(v).Program("planton", "version")
}
