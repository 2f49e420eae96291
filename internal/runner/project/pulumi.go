package project

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/config/clientconfig"
	"github.com/planton-mirror/planton-mirror/internal/runner/child"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
)

const (
	// OldestPulumi is the oldest CLI that planton is tested with, and will run.
	OldestPulumi = "v3.209.0"
	// defaultPulumi is installed when nothing names a version.
	defaultPulumi = "v3.277.0"
)

// CLI is a Pulumi executable.
type CLI struct{ Path, Version string }

// CheckOverrides reports a value of [child.OverridesVariable] that would make Pulumi,
// and any program that links its SDK, panic at start-up.
func CheckOverrides() error {
	value := os.Getenv(child.OverridesVariable)
	for rule := range strings.SplitSeq(value, ",") {
		pattern, target, _ := strings.Cut(rule, "=")
		if _, err := regexp.Compile(pattern); value != "" && (err != nil || pattern == "" || target == "" || strings.Contains(target, "=")) {
			return fault.Invalid("%s is malformed: it must be REGEXP=URL pairs joined by commas, with no other = or comma; unset it, or set it from 'planton env'", child.OverridesVariable)
		}
	}
	return nil
}

// Pulumi returns the CLI to run: the version that the flag, the lock or the
// settings name; else the one on PATH; else one that it installs.
func (p *Project) Pulumi(ctx context.Context) (CLI, error) {
	found, version, err := p.choosePulumi(ctx)
	if err != nil || version == "" {
		return found, err
	}
	return p.installPulumi(ctx, version)
}

// LocatePulumi is Pulumi that installs nothing: it names the version that would be.
func (p *Project) LocatePulumi(ctx context.Context) (found CLI, toInstall string, err error) {
	if found, toInstall, err = p.choosePulumi(ctx); err != nil || toInstall == "" {
		return found, "", err
	}
	if _, err := os.Stat(p.ownPulumi(toInstall).Path); err == nil {
		return p.ownPulumi(toInstall), "", nil
	}
	if _, err = p.pulumiPin(ctx, toInstall, platform.Host()); err != nil {
		return CLI{}, "", err
	}
	return CLI{}, toInstall, checkPulumiVersion(toInstall, "")
}

// cliInArchive is where the executable lies in Pulumi's release archive.
func cliInArchive() string {
	if runtime.GOOS == "windows" {
		return "pulumi/bin/pulumi.exe"
	}
	return "pulumi/pulumi"
}

func (p *Project) ownPulumi(version string) CLI {
	return CLI{p.Settings().Path("cli", version, cliInArchive()), version}
}

// choosePulumi returns the CLI on PATH, or else the version that planton keeps itself.
func (p *Project) choosePulumi(ctx context.Context) (onPath CLI, own string, err error) {
	if version := p.wantedPulumi(); version != "" {
		return CLI{}, version, nil
	}
	if err := p.unlocked("the Pulumi CLI", "--pulumi-version "+defaultPulumi); err != nil {
		return CLI{}, "", err
	}
	if found, err := p.pulumiOnPath(ctx); err != nil || found.Path != "" {
		return found, "", err
	}
	entries, _ := os.ReadDir(p.Settings().Path("cli"))
	newest := ""
	for _, entry := range entries {
		if entry.IsDir() && semver.Compare(entry.Name(), newest) > 0 {
			newest = entry.Name()
		}
	}
	if newest == "" {
		if newest, err = p.availablePulumi(ctx); err != nil {
			return CLI{}, "", fmt.Errorf("pulumi is not on PATH, and cannot be installed: %w", err)
		}
	}
	return CLI{}, newest, nil
}

func (p *Project) wantedPulumi() string {
	s := p.Settings()
	version := s.PulumiVersion
	if len(p.Lock.Pulumi) == 1 && s.From["pulumi-version"] != clientconfig.FromFlag {
		version = p.Lock.Pulumi[0].Tag
	}
	if version == "" {
		return ""
	}
	return "v" + strings.TrimPrefix(version, "v")
}

// availablePulumi prefers the tested version, but takes what a mirror has.
func (p *Project) availablePulumi(ctx context.Context) (string, error) {
	_, checksums, _ := pulumidist.CLINames(defaultPulumi, platform.Host())
	_, err := p.Downloader.Fetch(ctx, artifact.Digest{}, checksums)
	if errors.Is(err, artifact.ErrAbsent) || errors.Is(err, fault.ErrOffline) || errors.Is(err, fault.ErrBlocked) {
		if latest, err := p.Latest(ctx, pulumidist.CLISource); err == nil {
			return latest, nil
		}
	}
	return defaultPulumi, err
}

func checkPulumiVersion(version, where string) error {
	if !semver.IsValid(version) {
		return fault.Invalid("%q is not a Pulumi version such as %s", version, defaultPulumi)
	} else if semver.Compare(version, OldestPulumi) < 0 {
		return fault.Refused("Pulumi %s%s is older than %s, the oldest supported: upgrade it, or pass --pulumi-version %s", version, where, OldestPulumi, defaultPulumi)
	}
	return nil
}

// pulumiOnPath returns the CLI on PATH. Its path is empty if there is none.
func (p *Project) pulumiOnPath(ctx context.Context) (CLI, error) {
	found, err := exec.LookPath("pulumi")
	var info fs.FileInfo
	if err == nil {
		info, err = os.Stat(found)
	}
	if err != nil {
		return CLI{}, nil //nolint:nilerr // there is none
	}
	// Asking costs as much as all the rest of a warm start, so the answer is kept.
	// A small file is a version manager's shim, whose answer can change under it.
	kept := p.Settings().Path("versions", verify.Bytes(fmt.Append(nil, found, info.Size(), info.ModTime())).Digest.Hex()[:32])
	out, err := os.ReadFile(kept)
	if err != nil {
		cmd := exec.CommandContext(ctx, found, "version")
		cmd.Env = child.PulumiEnv()
		if out, err = cmd.Output(); err != nil {
			return CLI{}, fmt.Errorf("run %s version: %w", found, err)
		}
		if info.Size() > 20<<20 {
			_ = atomicfile.WriteBytes(kept, 0o644, out) // the home may be read-only
		}
	}
	version := "v" + strings.TrimPrefix(strings.TrimSpace(string(out)), "v")
	if !semver.IsValid(version) {
		return CLI{found, defaultPulumi}, nil // an unstamped build from source
	}
	return CLI{found, version}, checkPulumiVersion(version, " at "+found)
}
