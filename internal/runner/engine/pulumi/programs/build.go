package programs

import (
	"context"
	"errors"
	"fmt"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/releases"
)

func (p *Programs) fromFolder(ctx context.Context, moduleDir string) (engine.Program, error) {
	if p.pins.Strict {
		return engine.Program{}, fault.Refused("a lock cannot pin a program from --module-dir, and --locked is set: " +
			"pass --locked=false, or publish the program and lock that release")
	}
	release := p.cache.HoldBuilds(ctx)
	dir, binary, err := p.builder.Dir(ctx, moduleDir)
	if err != nil {
		release()
		return engine.Program{}, err
	}
	return engine.Program{Binary: binary, Dir: dir, Close: release}, nil
}

// inPlaceOfPublished builds from git, if cause allows that. cause is why there is no published binary.
func (p *Programs) inPlaceOfPublished(ctx context.Context, ref releases.Ref, cause error) (engine.Program, error) {
	// Only a release that plainly lacks the binary leads to git. An outage, a
	// refusal or a wrong checksum must not be a way to run other code.
	_, locked := p.releases.Locked(ref)
	lacksBinary := ref.Tag == "" || errors.Is(cause, artifact.ErrAbsent)
	if locked || p.pins.Strict || !lacksBinary {
		return engine.Program{}, cause
	}
	if !p.mayBuild {
		return engine.Program{}, p.adviseBuild(ref, p.releases.ExplainAbsence(ctx, ref, cause))
	}
	if ref.Tag == "" {
		p.report.Noticef("No version is chosen, so %s is built from the default branch of %s. For a release, %s",
			ref.Component, ref.Source.Name, releases.NameAVersion)
	} else {
		p.report.Noticef("Using a build from source, because %v", cause)
	}
	release := p.cache.HoldBuilds(ctx)
	binary, err := p.builder.Git(ctx, p.origins.GitURL(ref.Source), ref.Source, ref.Tag, ref.Component)
	if err != nil {
		release()
		const format = "%w\nBuilding from source failed too (--source-fallback=false skips it): %s"
		return engine.Program{}, fmt.Errorf(format, p.releases.ExplainAbsence(ctx, ref, cause), err.Error())
	}
	return engine.Program{Binary: binary, Close: release}, nil
}

func (p *Programs) adviseBuild(ref releases.Ref, err error) error {
	if p.releases.IsForeign(ref) && releases.IsUpstream(ref.Source) {
		return err // upstream's repository cannot have it either
	}
	return fmt.Errorf("%w\nTo build it from source with git and Go, pass --source-fallback", err)
}
