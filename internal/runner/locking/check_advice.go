package locking

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/pins"
)

// describe lists the gaps, and the command that mends them.
func (in *inspection) describe(ctx context.Context) string {
	const format = "%s is out of date:\n  %s\n%s"
	text := fmt.Sprintf(format, fromHere(in.job.path()), strings.Join(in.gaps, "\n  "), in.advice(ctx))
	if in.needsVersion && in.soleVersion() == "" {
		text += "\nFor each kind that is not locked, first run: planton lock -f MANIFEST --module-version TAG"
	}
	return text
}

func (in *inspection) advice(ctx context.Context) string {
	if files := in.filesAtOdds(ctx); len(files) > 0 {
		return in.adviseOwnLocks(files)
	}
	lockFile := ""
	if cfg := in.job.project.Config; cfg.IsFlag("lock-file") {
		lockFile = cfg.LockFile
	}
	return "To mend it, run: " + in.command(in.locations, lockFile)
}

// command locks these locations, with the other flags that the check was given. lockFile may be empty.
func (in *inspection) command(locations []string, lockFile string) string {
	words := []string{"planton", "lock"}
	for _, location := range locations {
		words = append(words, "-f", location)
	}
	if lockFile != "" {
		words = append(words, "--lock-file", lockFile)
	}
	cfg := in.job.project.Config
	for _, flag := range [][2]string{
		{"source", cfg.Source},
		{moduleVersion, cfg.ModuleVersion}, {pulumiVersion, cfg.PulumiVersion}, {tofuVersion, cfg.TofuVersion},
	} {
		if cfg.IsFlag(flag[0]) {
			words = append(words, "--"+flag[0], flag[1])
		}
	}
	if in.needsVersion && in.soleVersion() != "" {
		words = append(words, "--"+moduleVersion, in.soleVersion())
	}
	if in.opts.Tool != "" {
		words = append(words, "--provisioner", string(in.opts.Tool))
	}
	if in.opts.Downloads {
		words = append(words, "--downloads")
	}
	for _, on := range in.opts.Platforms {
		words = append(words, "--platform", on.String())
	}
	for _, c := range []cli{pulumiCLI, tofuCLI} {
		if c.isLeftOut(in.opts) {
			words = append(words, c.without)
		}
	}
	for i, word := range words {
		words[i] = pins.ShellWord(word)
	}
	return strings.Join(words, " ")
}

// soleVersion returns a --module-version that serves the new kinds and moves no other. There may be none.
func (in *inspection) soleVersion() string {
	if in.hasOthers {
		return ""
	}
	lock := in.job.project.Pins.Lock
	programs := slices.Concat(lock.Components, lock.Modules)
	if len(programs) == 0 {
		return latestTag
	}
	differs := func(e lockfile.Entry) bool { return e.Tag != programs[0].Tag }
	if slices.ContainsFunc(programs, differs) {
		return ""
	}
	return programs[0].Tag
}
