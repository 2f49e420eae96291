package locking

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/config/clientconfig"
	"github.com/planton-mirror/planton-mirror/internal/runner/engines"
	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
	"github.com/planton-mirror/planton-mirror/internal/runner/manifest"
	"github.com/planton-mirror/planton-mirror/internal/runner/pins"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/runner/releases"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// Checked is a lock that has all that its manifests need.
type Checked struct {
	Path      string
	Manifests int
}

// Check fails, naming every gap, unless each manifest's lock covers it at the versions that its settings name.
// With no location it takes the manifests below the nearest lock. It writes nothing, and asks for nothing newer.
func Check(ctx context.Context, p *project.Project, locations []string, opts pins.Options) ([]Checked, error) {
	if len(locations) == 0 {
		locations = []string{fromHere(filepath.Dir(lockFor(p, "")))}
	}
	jobs, err := jobsFor(ctx, p, locations, opts)
	if err != nil {
		return nil, err
	}
	var checked []Checked
	var failures []string
	for _, j := range jobs {
		in := &inspection{job: j, opts: opts, locations: locations, hasOthers: len(jobs) > 1}
		in.newKinds = map[string][]*clientconfig.Config{}
		if err := in.run(ctx); err != nil {
			return nil, err
		}
		if len(in.gaps) > 0 {
			failures = append(failures, in.describe(ctx))
			continue
		}
		checked = append(checked, Checked{Path: fromHere(j.path()), Manifests: len(j.manifests)})
	}
	if len(failures) > 0 {
		return checked, fault.Refused("%s", strings.Join(failures, "\n"))
	}
	return checked, nil
}

// inspection gathers the gaps of one lock.
type inspection struct {
	job       *job
	opts      pins.Options
	locations []string

	gaps []string
	// needsVersion says that a kind is new to the lock, and that nothing names its version.
	needsVersion bool
	// hasOthers says that --module-version could move what is sound: another lock's kinds, or those of a planton.yaml.
	hasOthers bool
	// ruled are the components whose plugins have been checked, with the file that had the rules.
	ruled []string
	// uses are the components of the kinds that the lock has. newKinds has the settings of the others' manifests.
	uses     []*use
	newKinds map[string][]*clientconfig.Config
}

func (in *inspection) addGap(format string, args ...any) {
	if gap := fmt.Sprintf(format, args...); !slices.Contains(in.gaps, gap) {
		in.gaps = append(in.gaps, gap)
	}
}

func (in *inspection) run(ctx context.Context) error {
	if !machine.Exists(in.job.path()) {
		in.addGap("the file does not exist")
	}
	for _, m := range in.job.manifests {
		p, err := in.job.project.WithSettingsOf(m.Dir)
		if err != nil {
			return err
		}
		in.hasOthers = in.hasOthers || p.Config.IsFromRepo(moduleVersion)
		if err := in.checkManifest(ctx, p, m); err != nil {
			return err
		}
	}
	in.checkPlatforms()
	if len(in.gaps) > 0 || !in.job.pinsDownloads(in.opts) {
		return nil
	}
	return in.checkDownloads(ctx)
}

func (in *inspection) checkManifest(ctx context.Context, p *project.Project, m *manifest.Manifest) error {
	if err := p.Releases.CheckKind(m.Kind, m.APIVersion); err != nil {
		return err
	}
	lock, file := p.Pins.Lock, fromHere(cmp.Or(m.Path, "the manifest"))
	if !in.job.hasKind(m) {
		in.addGap("%s: %s is not locked", file, m.Kind)
		in.newKinds[m.Kind] = append(in.newKinds[m.Kind], p.Config)
		in.adviseVersion(p)
		return nil
	}
	// With no version but the lock's, nothing is asked of a release.
	versionless := p.Config.Clone()
	versionless.ModuleVersion = ""
	ref, err := engines.Choose(ctx, p.With(versionless), m, engines.Wish{Tool: in.opts.Tool})
	if err != nil {
		return err
	}
	ref.Tool = cmp.Or(ref.Tool, contract.PulumiTool)
	in.noteUse(ref, p.Config)
	entry, isLocked := p.Releases.Locked(ref)
	isModule := ref.Tool.Engine() == contract.Terraform
	if !isLocked || isModule && !slices.Contains(entry.Tools, ref.Tool) {
		in.addGap("%s: %s of %s is not locked for %s", file, m.Kind, ref.Source.Name, ref.Tool)
		if ref.Tag == "" {
			in.adviseVersion(p)
		}
		return nil
	}
	if want := demandOf(p.Config, moduleVersion); want.version != "" && want.version != entry.Tag {
		in.addGap("%s is locked at %s, but %s names %s", m.Kind, entry.Tag, want.by, want.version)
	}
	in.checkCLI(p, ref)
	if !isModule {
		return in.checkRules(ctx, p, ref)
	}
	schema, _ := lock.Descriptor(entry.Source, entry.Name)
	if !entry.NoSchema && schema.Tag != entry.Tag {
		in.addGap("the schema of %s %s is not locked", m.Kind, entry.Tag)
	}
	return nil
}

func (in *inspection) adviseVersion(p *project.Project) {
	in.needsVersion = in.needsVersion || p.Config.ModuleVersion == ""
}

func (in *inspection) checkCLI(p *project.Project, ref releases.Ref) {
	for _, c := range []cli{pulumiCLI, tofuCLI} {
		if !c.runs(ref) || c.isLeftOut(in.opts) {
			continue
		}
		locked, want := c.lockedIn(p.Pins.Lock), demandOf(p.Config, c.key)
		switch {
		case locked == "":
			in.addGap("the CLI %s is not locked; if the one on PATH is meant, check with %s", c.tool, c.without)
		case want.version != "" && want.version != locked:
			in.addGap("the CLI %s is locked at %s, but %s names %s", c.tool, locked, want.by, want.version)
		}
	}
}

// checkPlatforms holds every entry to the lock's own platforms, and to those that the command names.
func (in *inspection) checkPlatforms() {
	lock := in.job.project.Pins.Lock
	for _, on := range slices.Concat(lock.Platforms(), in.opts.Platforms) {
		var lacking []string
		for _, e := range slices.Concat(lock.Components, lock.Plugins, lock.Pulumi, lock.Providers, lock.Tofu) {
			if _, ok := e.On(on.String()); !ok {
				lacking = append(lacking, e.Name)
			}
		}
		if len(lacking) > 0 {
			in.addGap("there is no file for %s of %s", on, strings.Join(lacking, ", "))
		}
	}
}
