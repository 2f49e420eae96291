package plugins

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/assetkind"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/runner/pins"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
)

// lockFlag is how the lock command is told of a plugin.
func (p *Plugins) lockFlag(plugin pulumidist.Plugin, on platform.Platform) string {
	plain := pulumidist.Plugin{Kind: plugin.Kind, Name: plugin.Name, Version: plugin.Version}
	usual, _ := pulumidist.PluginName(p.sources.All(), plain, on)
	name, _ := pulumidist.PluginName(p.sources.All(), plugin, on)
	if name == usual {
		return "--plugin " + plugin.String()
	}
	return "--plugin " + pins.ShellWord(plugin.String()+"="+httpget.Redact(plugin.Server))
}

var githubRepository = regexp.MustCompile(`^(?:https://)?github\.com/([^/]+(?:/[^/]+?)?)(?:\.git|/releases)?/?$`)

// checkServer refuses the URLs that are often taken for a plugin's server.
func checkServer(server string) error {
	if match := githubRepository.FindStringSubmatch(server); match != nil {
		return fault.Invalid("a plugin's server is not its page on GitHub: use github://api.github.com/%s", match[1])
	}
	u, err := url.Parse(server)
	if err != nil {
		return nil //nolint:nilerr // a placeholder may stand in the host
	}
	if assetkind.OfFile(u.Path) == assetkind.File {
		return nil
	}
	folder := u.Scheme + "://" + u.Host + path.Dir(u.Path)
	return fault.Invalid("a plugin's server is the folder that holds its archives, not an archive: use %s", folder)
}

// explainOwner adds to the error for a missing plugin that only Pulumi's own repositories were tried.
func explainOwner(plugin pulumidist.Plugin, err error) error {
	if plugin.Server != "" || !errors.Is(err, artifact.ErrAbsent) {
		return err
	}
	return fmt.Errorf("%w\nOnly Pulumi's own plugins are found by name. For another owner's, "+
		"pass --server github://api.github.com/OWNER, or the URL of the folder that holds its archives", err)
}
