package locking

import (
	"slices"

	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
)

// reportChanges names all that next moves or drops.
func (j *job) reportChanges(next *lockfile.Lock) {
	before := j.project.Pins.Lock
	j.reportSection("component", before.Components, next.Components)
	j.reportSection("plugin", before.Plugins, next.Plugins)
	j.reportSection("CLI", before.Pulumi, next.Pulumi)
	j.reportSection("module", before.Modules, next.Modules)
	j.reportSection("provider", before.Providers, next.Providers)
	j.reportSection("CLI", before.Tofu, next.Tofu)
	for _, module := range next.Modules {
		component, ok := next.Component(module.Source, module.Name)
		if ok && component.Tag != module.Tag {
			j.project.Report.Noticef("%s is at %s for Pulumi, and its module at %s: "+
				"--provisioner moves the one that the manifest does not name", module.Name, component.Tag, module.Tag)
		}
	}
	if before.Format == lockfile.FirstFormat && next.HasTofu() {
		j.project.Report.Noticef("Moved %s to format %d, since format %d cannot pin a Terraform module",
			fromHere(j.path()), next.Format, before.Format)
	}
}

func (j *job) reportSection(what string, before, after []lockfile.Entry) {
	for _, old := range before {
		isSame := func(e lockfile.Entry) bool { return e.Name == old.Name && e.Source == old.Source }
		stays := func(e lockfile.Entry) bool { return isSame(e) && e.Tag == old.Tag }
		if slices.ContainsFunc(after, stays) {
			continue
		}
		i := slices.IndexFunc(after, isSame)
		if i < 0 {
			j.project.Report.Noticef("Dropped the %s %s, at %s of %s", what, old.Name, old.Tag, old.Source)
			continue
		}
		j.project.Report.Noticef("Moved the %s %s from %s to %s, for every deploy that reads %s",
			what, old.Name, old.Tag, after[i].Tag, fromHere(j.path()))
	}
}
