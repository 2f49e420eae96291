package locking

import (
	"fmt"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
)

// reportChanges names all that next adds, moves or drops. Other bytes under one version come last, to be seen.
func (j *job) reportChanges(next *lockfile.Lock) {
	before := j.project.Pins.Lock
	d := difference{path: fromHere(j.path())}
	d.compare("component", before.Components, next.Components)
	d.compare("plugin", before.Plugins, next.Plugins)
	d.compare("CLI", before.Pulumi, next.Pulumi)
	d.compare("module", before.Modules, next.Modules)
	d.compare("schema of", before.Descriptors, next.Descriptors)
	d.compare("provider", before.Providers, next.Providers)
	d.compare("CLI", before.Tofu, next.Tofu)
	d.compareDownloads(before.Downloads, next.Downloads)
	d.compareModules(before, next)
	d.comparePlatforms(before, next)
	for _, module := range next.Modules {
		component, ok := next.Component(module.Source, module.Name)
		if ok && component.Tag != module.Tag {
			d.notef("%s is at %s for Pulumi, and its module at %s: "+
				"--provisioner moves the one that the manifest does not name", module.Name, component.Tag, module.Tag)
		}
	}
	if before.Format == lockfile.FirstFormat && next.HasTofu() {
		const format = "Moved %s to format %d, since format %d cannot pin a Terraform module"
		d.notef(format, d.path, next.Format, before.Format)
	}
	if before.Format == lockfile.FirstFormat && next.PinsDownloads && !next.HasTofu() {
		d.notef("Moved %s to format %d, since format %d cannot pin downloads", d.path, next.Format, before.Format)
	}
	for _, line := range slices.Concat(d.lines, j.gaps, d.warnings) {
		j.project.Report.Notice(line)
	}
}

// difference is how one lock differs from the one before, in sentences.
type difference struct {
	path            string
	lines, warnings []string
}

func (d *difference) notef(format string, args ...any) {
	d.lines = append(d.lines, fmt.Sprintf(format, args...))
}

// seriesOf returns what an entry is a version of. Only a plugin has its version in its name.
func seriesOf(e lockfile.Entry) string {
	plugin, ok := pulumidist.ParsePlugin(e.Name)
	if !ok {
		return e.Name
	}
	return plugin.Kind + "-" + plugin.Name
}

func isVersionOf(e lockfile.Entry) func(lockfile.Entry) bool {
	return func(other lockfile.Entry) bool { return other.Source == e.Source && seriesOf(other) == seriesOf(e) }
}

func isSameAs(e lockfile.Entry) func(lockfile.Entry) bool {
	return func(other lockfile.Entry) bool {
		return other.Source == e.Source && other.Name == e.Name && other.Tag == e.Tag
	}
}

func (d *difference) compare(what string, before, after []lockfile.Entry) {
	added := slices.DeleteFunc(slices.Clone(after), func(e lockfile.Entry) bool {
		return slices.ContainsFunc(before, isSameAs(e))
	})
	for _, old := range before {
		if i := slices.IndexFunc(after, isSameAs(old)); i >= 0 {
			d.compareFiles(what, old, after[i])
			continue
		}
		i := slices.IndexFunc(added, isVersionOf(old))
		if i < 0 {
			d.notef("Dropped the %s %s, at %s of %s", what, old.Name, old.Tag, old.Source)
			continue
		}
		d.notef("Moved the %s %s from %s to %s, for every deploy that reads %s",
			what, seriesOf(old), old.Tag, added[i].Tag, d.path)
		added = slices.Delete(added, i, i+1)
	}
	for _, e := range added {
		var others []string
		for _, old := range before {
			if isVersionOf(e)(old) && slices.ContainsFunc(after, isSameAs(old)) {
				others = append(others, old.Tag)
			}
		}
		line := fmt.Sprintf("Added the %s %s, at %s of %s", what, e.Name, e.Tag, e.Source)
		if len(others) > 0 {
			line += ", beside " + strings.Join(others, " and ")
		}
		d.lines = append(d.lines, line)
	}
}

func (d *difference) compareFiles(what string, old, next lockfile.Entry) {
	for _, was := range old.Files {
		now, ok := next.On(was.Platform)
		if ok && now.Digest != was.Digest {
			const format = "WARNING: the %s %s has OTHER BYTES under the same version, %s, for %s:\n  was %s\n  now %s"
			warning := fmt.Sprintf(format, what, old.Name, old.Tag, was.Platform, was.Digest, now.Digest)
			d.warnings = append(d.warnings, warning)
		}
	}
}

// compareModules tells what the entries alone do not: a module's tools, and its move between versions that others use.
func (d *difference) compareModules(before, next *lockfile.Lock) {
	has := func(lock *lockfile.Lock, need lockfile.Need) bool {
		isNeed := func(e lockfile.Entry) bool { return e.Name == need.Name && e.Tag == need.Tag }
		return slices.ContainsFunc(lock.Providers, isNeed)
	}
	for _, old := range before.Modules {
		i := slices.IndexFunc(next.Modules, isVersionOf(old))
		if i < 0 {
			continue
		}
		module := next.Modules[i]
		if !slices.Equal(old.Tools, module.Tools) {
			d.notef("The module %s is now locked for %v, and was for %v", old.Name, module.Tools, old.Tools)
		}
		for _, was := range old.Needs {
			for _, now := range module.Needs {
				if now.Name == was.Name && now.Tag != was.Tag && (has(next, was) || has(before, now)) {
					const format = "Moved the provider %s from %s to %s, for the module %s"
					d.notef(format, was.Name, was.Tag, now.Tag, old.Name)
				}
			}
		}
	}
}

func (d *difference) comparePlatforms(before, next *lockfile.Lock) {
	had, has := before.Platforms(), next.Platforms()
	for _, on := range has {
		if !slices.Contains(had, on) {
			d.notef("Added the platform %s", on)
		}
	}
	for _, on := range had {
		if !slices.Contains(has, on) {
			d.notef("Dropped the platform %s", on)
		}
	}
}
