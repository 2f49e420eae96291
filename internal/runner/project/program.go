package project

import (
	"context"
	"errors"
	"fmt"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/runner/download"
	"github.com/planton-mirror/planton-mirror/internal/runner/gobuild"
)

// Program is what Pulumi runs.
type Program struct {
	// Binary is a Go program. Its path is empty for any other runtime.
	Binary download.File
	// Dir is the user's own module folder, if that was asked for.
	Dir string
	// Close lets the binary be pruned.
	Close func()
}

// Program returns the component that ref names, or the one in moduleDir. With
// anyPlatform it may be one that cannot run here, which serves for its schema.
func (p *Project) Program(ctx context.Context, ref Ref, moduleDir string, anyPlatform bool) (Program, error) {
	builder := gobuild.Builder{Settings: p.Settings(), Noticef: p.Noticef}
	if moduleDir != "" {
		if p.Settings().Locked {
			return Program{}, fault.Refused("a lock cannot pin a program from --module-dir, and --locked is set: " +
				"pass --locked=false, or publish the program and lock that release")
		}
		release := p.HoldBuilds(ctx)
		dir, binary, err := builder.Dir(ctx, moduleDir)
		if err != nil {
			release()
		}
		return Program{Binary: binary, Dir: dir, Close: release}, err
	}

	f, release, err := p.hold(ctx, ref, platform.Host())
	if usual := (platform.Platform{OS: "linux", Arch: "amd64"}); errors.Is(err, artifact.ErrAbsent) && anyPlatform && platform.Host() != usual {
		release()
		f, release, err = p.hold(ctx, ref, usual)
	}
	if err == nil {
		return Program{Binary: f, Close: release}, nil
	}
	release()
	// Only a release that plainly lacks the binary leads to git. An outage, a
	// refusal or a wrong checksum must not be a way to run other code.
	_, locked := p.entry(ref)
	if locked || p.Settings().Locked || ref.Tag != "" && !errors.Is(err, artifact.ErrAbsent) {
		return Program{}, err
	}
	if !p.Settings().SourceFallback && p.isForeign(ref) && isUpstream(ref.Source) {
		return Program{}, p.explainAbsence(ctx, ref, err)
	}
	if !p.Settings().SourceFallback {
		return Program{}, fmt.Errorf("%w\nTo build it from source with git and Go, pass --source-fallback", p.explainAbsence(ctx, ref, err))
	}
	if ref.Tag == "" {
		p.Noticef("No version is chosen, so %s is built from the default branch of %s. For a release, %s", ref.Component, ref.Source.Name, chooseVersion)
	} else {
		p.Noticef("Using a build from source, because %v", err)
	}
	release = p.HoldBuilds(ctx)
	f, buildErr := builder.Git(ctx, p.Origins().GitURL(ref.Source), ref.Source, ref.Tag, ref.Component)
	if buildErr != nil {
		release()
		return Program{}, fmt.Errorf("%w\nBuilding from source failed too (--source-fallback=false skips it): %s", p.explainAbsence(ctx, ref, err), buildErr.Error())
	}
	return Program{Binary: f, Close: release}, nil
}
