// Command getpulumi gives the demo and the tests their Pulumi CLI:
//
//	getpulumi VERSION FILE COMMAND...
//
// It installs the official one as planton does, through PLANTON_MIRROR if that is set, and copies it to FILE.
// If that cannot be reached it runs COMMAND, which builds FILE.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/pulumicli"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/runner/report"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 4 {
		log.Fatal("usage: getpulumi VERSION FILE COMMAND...")
	}
	o := order{version: os.Args[1], file: os.Args[2], build: os.Args[3:], patience: 8 * time.Second, out: os.Stderr}
	if err := o.get(context.Background()); err != nil {
		log.Fatal(err)
	}
}

type order struct {
	version, file string
	build         []string
	// patience is how long the release's list of checksums may take. The archive takes as long as it needs.
	patience time.Duration
	out      io.Writer
}

func (o order) get(ctx context.Context) error {
	fmt.Fprintf(o.out, "pulumi is not on PATH: downloading the official %s.\n", o.version)
	err := o.install(ctx)
	if err == nil {
		fmt.Fprintf(o.out, "Installed the official Pulumi %s as %s.\n", o.version, o.file)
		return nil
	}
	if !isOutOfReach(err) {
		return fmt.Errorf("install Pulumi %s: %w", o.version, err)
	}
	fmt.Fprintf(o.out, "It cannot be reached: %v\nBuilding it from source, once. That takes several minutes.\n", err)
	build := exec.CommandContext(ctx, o.build[0], o.build[1:]...)
	build.Stdout = o.out
	build.Stderr = o.out
	if err := build.Run(); err != nil {
		return fmt.Errorf("build Pulumi %s: %w", o.version, err)
	}
	return nil
}

// isOutOfReach is false for wrong bytes and for a block, which a build must not hide.
func isOutOfReach(err error) bool {
	if errors.Is(err, artifact.ErrRefused) {
		return !errors.Is(err, fault.ErrBlocked) || errors.Is(err, fault.ErrDenied)
	}
	return errors.Is(err, artifact.ErrUnavailable) || errors.Is(err, artifact.ErrAbsent)
}

func (o order) install(ctx context.Context) error {
	home, err := os.MkdirTemp("", "getpulumi-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(home)
	flags := map[string]string{"home": home, "pulumi-version": o.version, "locked": "false"}
	connection, err := project.Connect(flags, report.Reporter{})
	if err != nil {
		return err
	}
	finder := pulumicli.New(connection.NewProject())
	if err := o.probe(ctx, finder); err != nil {
		return err
	}
	cli, err := finder.Get(ctx, pulumicli.Core) // planton is the language host
	if err != nil {
		return err
	}
	return copyProgram(cli.Path, o.file)
}

// probe asks for the checksums. A proxy's page in their place is an origin out of reach too.
func (o order) probe(ctx context.Context, finder *pulumicli.Finder) error {
	ctx, cancel := context.WithTimeout(ctx, o.patience)
	defer cancel()
	_, err := finder.Archive(ctx, o.version, platform.Host())
	if errors.Is(err, artifact.ErrCorrupt) {
		return fault.Unavailable("%w", err)
	}
	if err != nil && ctx.Err() != nil {
		return fault.Unavailable("no answer in %s", o.patience)
	}
	return err
}

func copyProgram(from, to string) error {
	program, err := os.Open(from)
	if err != nil {
		return err
	}
	defer program.Close()
	return atomicfile.Write(to, 0o755, func(w io.Writer) error {
		_, err := io.Copy(w, program)
		return err
	})
}
