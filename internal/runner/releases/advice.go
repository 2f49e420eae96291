package releases

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/mod/semver"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/upstream/componentname"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// NameAVersion advises the ways to choose a release.
const NameAVersion = "pass --module-version TAG or --module-version latest, or set PLANTON_MODULE_VERSION"

// RequireVersion fails if nothing has named ref's version.
func (r *Releases) RequireVersion(ref Ref) error {
	if ref.Tag != "" {
		return nil
	}
	return r.explainForeign(ref, fault.Invalid("no version of %s is chosen: %s", ref.Source.Name, NameAVersion))
}

const wrapInManifest = "to deploy it, put it in the spec.manifestYaml of a KubernetesManifest"

// CheckKind refuses a plain Kubernetes object. A source of the user's own may have any kind, and is left to answer.
func (r *Releases) CheckKind(kind, apiVersion string) error {
	if !contract.IsKubernetes(apiVersion) {
		return nil
	}
	src, err := r.Sources.All().Choose(r.Config.Source, apiVersion)
	if err != nil || !IsUpstream(src) {
		return nil //nolint:nilerr // choosing the release reports it
	}
	return fault.Invalid("%s of %s is a plain Kubernetes object, not a Planton manifest: %s",
		kind, apiVersion, wrapInManifest)
}

// IsUpstream reports whether a source is one of upstream's, with nothing of a site's own published to it.
func IsUpstream(src source.Source) bool {
	_, ok := contract.GenerationOf(src.Name)
	return ok && !src.IsHosted()
}

// IsForeign reports whether a manifest's apiVersion is in no source's domain.
func (r *Releases) IsForeign(ref Ref) bool {
	_, known := r.Sources.All().ByAPIVersion(ref.APIVersion)
	return ref.APIVersion != "" && !known
}

// explainForeign adds to an error that the manifest may not be meant for planton at all.
func (r *Releases) explainForeign(ref Ref, err error) error {
	if !r.IsForeign(ref) {
		return err
	}
	return fmt.Errorf("%w\n%s is in no source's domain. If this is a Kubernetes object, %s",
		err, ref.APIVersion, wrapInManifest)
}

// hintPatience is how long an error waits for a better explanation.
const hintPatience = 3 * time.Second

// ExplainAbsence adds to the error for a missing component what the release's list says of it.
// It leaves any other error as it is.
func (r *Releases) ExplainAbsence(ctx context.Context, ref Ref, err error) error {
	if ref.Tag == "" || !errors.Is(err, artifact.ErrAbsent) {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, hintPatience)
	defer cancel()
	kinds, listed, _ := r.listedKinds(ctx, ref) // the error stands without a hint
	if len(listed.Assets) == 0 {
		if hint := r.otherRelease(ctx, ref); hint != "" {
			return r.explainForeign(ref, fmt.Errorf("%w; %s", err, hint))
		}
	}
	kind, known := kinds[ref.Component]
	wantsModule := ref.Tool.Engine() == contract.Terraform
	switch {
	case wantsModule && slices.Contains(kind.Engines, contract.Terraform):
		return err
	case wantsModule && known:
		return fmt.Errorf("%w; it has only a Pulumi program, which 'planton pulumi up' runs", err)
	case len(kind.Platforms) > 0:
		return fmt.Errorf("%w; it is published for %s", err, strings.Join(kind.Platforms, ", "))
	case known && slices.Contains(listed.Unlisted, contract.Pulumi):
		return fmt.Errorf("%w; the release's Pulumi modules are still being published, "+
			"so try again later or use --module-version latest", err)
	case known:
		return fmt.Errorf("%w; it has only a Terraform module, which 'planton tofu apply' runs", err)
	}
	candidates := slices.Sorted(maps.Keys(kinds))
	for _, f := range r.Cache.List() {
		if component, _, ok := componentname.ParseAsset(f.Name.Asset()); ok && component != ref.Component {
			candidates = append(candidates, component)
		}
	}
	return r.explainForeign(ref, fmt.Errorf("%w%s", err, spelling.Suggest(ref.Component, candidates)))
}

// otherRelease says what may have been meant by a release that a source does not have.
func (r *Releases) otherRelease(ctx context.Context, ref Ref) string {
	if semver.IsValid("v" + ref.Tag) {
		return "did you mean v" + ref.Tag + "?"
	}
	generation, _ := contract.GenerationOf(ref.Source.Name)
	if generation.Renamed.IsZero() || contract.SourcesOfTag(ref.Tag)[0] != contract.CurrentSource {
		return ""
	}
	current := r.from(contract.CurrentSource, ref)
	if r.checkListed(ctx, current) != nil {
		return ""
	}
	apiVersion := "GROUP." + current.Source.Domain + "/VERSION"
	if s, _ := r.PublishedSchema(ctx, current); s != nil {
		apiVersion = cmp.Or(s.APIVersion(), apiVersion)
	}
	const format = "%s is a release of %s, whose manifests say 'apiVersion: %s'"
	return fmt.Sprintf(format, ref.Tag, current.Source.Name, apiVersion)
}

// noteOverruled tells whoever has changed the repository's version, and not its lock, that the lock still counts.
func (r *Releases) noteOverruled(ref Ref) {
	named := r.Config.ModuleVersion
	if r.Config.IsFromRepo("module-version") && named != "" && named != latestTag && named != ref.Tag {
		r.Report.Noticef("%s is locked at %s, although %s names %s: 'planton lock -f DIR' moves it",
			ref.Kind, ref.Tag, r.Config.RepoFile, named)
	}
}
