package project

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/manifest"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

var plainWord = regexp.MustCompile(`^[\w./:=@+\\-]+$`)

// shellWord quotes text for a command that a message advises.
func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return `"` + strings.NewReplacer(`"`, `\"`, "$", `\$`, "`", "\\`").Replace(text) + `"`
}

// runLock advises the lock command with these flags, for the lock in use.
func (p *Project) runLock(flags string) string {
	nearest, _ := lockfile.Find(".")
	inUse, _ := filepath.Abs(p.LockPath)
	if nearest != inUse {
		flags += " --lock-file " + shellWord(p.LockPath)
	}
	return "run 'planton lock " + flags + "' to add it"
}

// platformFlag is empty for a platform that the lock has.
func (p *Project) platformFlag(on platform.Platform) string {
	if p.Lock.Covers(on.String()) == nil {
		return ""
	}
	return " --platform " + on.String()
}

// pluginFlag is how the lock command is told of a plugin.
func (p *Project) pluginFlag(plugin pulumidist.Plugin, on platform.Platform) string {
	plain := pulumidist.Plugin{Kind: plugin.Kind, Name: plugin.Name, Version: plugin.Version}
	usual, _ := pulumidist.PluginName(p.Sources(), plain, on)
	name, _ := pulumidist.PluginName(p.Sources(), plugin, on)
	if name == usual {
		return "--plugin " + plugin.String()
	}
	return "--plugin " + shellWord(plugin.String()+"="+httpget.Redact(plugin.Server))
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
	extension := path.Ext(u.Path)
	if extension != ".gz" && extension != ".tgz" && extension != ".zip" {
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

const wrapInManifest = "to deploy it, put it in the spec.manifestYaml of a KubernetesManifest"

// CheckKind refuses a plain Kubernetes object. A source of the user's own may have any kind, and is left to answer.
func (p *Project) CheckKind(kind, apiVersion string) error {
	if !manifest.IsKubernetes(apiVersion) {
		return nil
	}
	src, err := p.Sources().Choose(p.Settings().Source, apiVersion)
	if err != nil || !isUpstream(src) {
		return nil //nolint:nilerr // choosing the release reports it
	}
	return fault.Invalid("%s of %s is a plain Kubernetes object, not a Planton manifest: %s",
		kind, apiVersion, wrapInManifest)
}

// isUpstream reports whether a source is one of upstream's, with nothing of a site's own published to it.
func isUpstream(src source.Source) bool {
	_, ok := contract.GenerationOf(src.Name)
	return ok && !src.IsHosted()
}

// isForeign reports whether a manifest's apiVersion is in no source's domain.
func (p *Project) isForeign(ref Ref) bool {
	_, known := p.Sources().ByAPIVersion(ref.APIVersion)
	return ref.APIVersion != "" && !known
}

// explainForeign adds to an error that the manifest may not be meant for planton at all.
func (p *Project) explainForeign(ref Ref, err error) error {
	if !p.isForeign(ref) {
		return err
	}
	return fmt.Errorf("%w\n%s is in no source's domain. If this is a Kubernetes object, %s",
		err, ref.APIVersion, wrapInManifest)
}
