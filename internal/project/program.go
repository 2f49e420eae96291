package project

import (
	"context"
	"errors"
	"fmt"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/download"
	"github.com/planton-mirror/planton-mirror/internal/gobuild"
	"github.com/planton-mirror/planton-mirror/internal/schema"
	"github.com/planton-mirror/planton-mirror/internal/source"
	"github.com/planton-mirror/planton-mirror/internal/yamldoc"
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
		if err := p.unlocked("a program from --module-dir"); err != nil {
			return Program{}, err
		}
		release := p.HoldBuilds(ctx)
		dir, binary, err := builder.Dir(ctx, moduleDir)
		if err != nil {
			release()
		}
		return Program{Binary: binary, Dir: dir, Close: release}, err
	}

	f, release, err := p.hold(ctx, ref, source.Host())
	if usual := (source.Platform{OS: "linux", Arch: "amd64"}); errors.Is(err, artifact.ErrAbsent) && anyPlatform && source.Host() != usual {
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
	if !p.Settings().SourceFallback {
		return Program{}, fmt.Errorf("%w%s\nTo build it from source with git and Go, pass --source-fallback", err, p.suggest(ctx, ref))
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
		return Program{}, fmt.Errorf("%w%s\nBuilding from source failed too (--source-fallback=false skips it): %s", err, p.suggest(ctx, ref), buildErr.Error())
	}
	return Program{Binary: f, Close: release}, nil
}

// suggest looks for the kind that was meant.
func (p *Project) suggest(ctx context.Context, ref Ref) string {
	if ref.Tag == "" {
		return ""
	}
	var components []string
	listed, _ := p.Assets(ctx, ref.Source.Name, ref.Tag) // the error stands without a hint
	for _, asset := range listed.Assets {
		if component, _, ok := source.ParseComponent(asset); component == ref.Component {
			return "" // the spelling is right; the platform or version is not
		} else if ok {
			components = append(components, component)
		}
	}
	return yamldoc.Suggest(ref.Component, components)
}

// Schema returns the input schema inside a program, or nil if it has none.
func (p *Project) Schema(program Program, ref Ref) (*schema.Schema, error) {
	if program.Binary.Path == "" {
		return nil, nil
	}
	return schema.Load(program.Binary.Path, p.Settings().Path("schemas", program.Binary.Content.Digest.Hex()), ref.Kind)
}

// CreatesParents reports whether defaults are applied as by project-planton's
// CLI v0.3.19 to v0.3.29, which also created the messages above them.
func (p *Project) CreatesParents(ref Ref) bool {
	if mode := p.Settings().Defaults; mode != "auto" {
		return mode == "create-parents"
	}
	return ref.Source.Name == source.Default && source.CompareTags(ref.Tag, "v0.3.19") >= 0 && source.CompareTags(ref.Tag, "v0.3.30") < 0
}
