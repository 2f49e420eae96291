package engines

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/manifest"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/runner/releases"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// Wish is what a command says of the tool, beside the manifest.
type Wish struct {
	// Tool, unless empty, is the one that the command names.
	Tool contract.Tool
	// ModuleDir, unless empty, is the user's own program.
	ModuleDir string
	// HasStack says that the command names a stack.
	HasStack bool
}

// Choose returns a manifest's component, with its release and its tool. That is the one that the command or the
// manifest names or implies; else OpenTofu, if there is a module and no Pulumi program; else Pulumi.
func Choose(ctx context.Context, p *project.Project, m *manifest.Manifest, wish Wish) (releases.Ref, error) {
	if parsed, ok := contract.ParseTool(string(wish.Tool)); wish.Tool != "" && (!ok || parsed != wish.Tool) {
		return releases.Ref{}, fault.Invalid("the provisioner is %q, which is not pulumi, tofu or terraform", wish.Tool)
	}
	tool, err := NamedTool(p, m, wish)
	if err != nil {
		return releases.Ref{}, err
	}
	if tool == "" && HoldsModule(wish.ModuleDir) && !holdsProgram(wish.ModuleDir) {
		tool = contract.TofuTool
	}
	ref, err := p.Releases.ChooseFor(ctx, tool, m.Kind, m.APIVersion)
	if err != nil {
		return ref, err
	}
	if tool == "" && wish.ModuleDir == "" && p.Releases.HasOnlyModule(ctx, ref) {
		return soleModule(ctx, p, m, ref)
	}
	return ref, nil
}

// soleModule returns the module of a kind that has no Pulumi program.
func soleModule(ctx context.Context, p *project.Project, m *manifest.Manifest, ref releases.Ref) (releases.Ref, error) {
	ref = ref.For(contract.TofuTool)
	if _, isLocked := p.Releases.Locked(ref); isLocked {
		return p.Releases.ChooseFor(ctx, ref.Tool, m.Kind, m.APIVersion) // at the module's own version
	}
	p.Report.Noticef("Using OpenTofu, since %s has no Pulumi program in %s. "+
		"To keep it so in any release, annotate it %s: tofu",
		m.Kind, ref.Tag, contract.Provisioner.In(ref.Source.Generation().Domain))
	return ref, nil
}

// NamedTool is all that Choose takes from a manifest, beside its kind and apiVersion.
// It goes by the contract that the manifest suggests, since no schema has been fetched yet.
// So it returns only a refusal. Any other error may come of that guess, and if not is met again.
func NamedTool(p *project.Project, m *manifest.Manifest, wish Wish) (contract.Tool, error) {
	src, _ := p.Sources.All().Choose(p.Config.Source, m.APIVersion)
	if edited, err := m.Edited(nil); err == nil { // --set may change the steering keys
		m = edited
	}
	steering := m.Steering(src, contract.Guess(m.APIVersion).Steering)
	tool, err := steering.Tool(wish.Tool)
	if errors.Is(err, artifact.ErrRefused) {
		return "", err
	}
	if err != nil {
		return contract.PulumiTool, nil //nolint:nilerr // see above
	}
	if tool == "" && wish.ModuleDir == "" && !wish.HasStack && !steering.NamesStack() {
		return m.ImpliedTool(steering), nil
	}
	return tool, nil
}

// HoldsModule reports whether a folder has a Terraform module. dir may be empty.
func HoldsModule(dir string) bool { return has(dir, "*.tf", "*.tf.json", "*.tofu") }

func holdsProgram(dir string) bool { return has(dir, "Pulumi.y*ml", "main.go") }

func has(dir string, patterns ...string) bool {
	return dir != "" && slices.ContainsFunc(patterns, func(pattern string) bool {
		found, _ := fs.Glob(os.DirFS(dir), pattern) // the patterns are well formed
		return len(found) > 0
	})
}
