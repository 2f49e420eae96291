package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/shellenv"
	"github.com/planton-mirror/planton-mirror/internal/cli"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
)

const pinSubjects = "[DIGEST|NAME|OWNER/REPO/TAG|PROVIDER/VERSION]"

func pinCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pin " + pinSubjects,
		Short: "Keep content from gc",
		Long: `Keep content from gc.

With --lock it keeps all that the lock names, on all its platforms, and lists what of that the mirror lacks.
Each lock has a pin of its own. Run the command again when the lock changes: the new files take the place of the old.`,
		Example: "planton-mirror pin plantonhq/planton/v0.6.30\nplanton-mirror pin --lock planton.lock",
	}
	flags := addPinFlags(cmd)
	return connected(cmd, func(ctx context.Context, s session) error {
		decision, err := flags.decision(ctx, s.args)
		if err != nil {
			return err
		}
		if flags.lock != "" {
			decision.Files, err = lockedFiles(flags.lock)
			if err != nil {
				return err
			}
		}
		made, err := s.decide(ctx, cmd.Name(), decision)
		if err != nil {
			return err
		}
		s.listLacking(made.Lacking, flags.lock)
		return nil
	})
}

func unpinCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "unpin " + pinSubjects,
		Short: "Lift a pin",
		Long: `Lift a pin. What another pin keeps too stays pinned.

A lock's pin is lifted with --lock, or by the subject that 'decisions' lists.`,
		Example: "planton-mirror unpin plantonhq/planton/v0.6.30\nplanton-mirror unpin --lock planton.lock",
	}
	flags := addPinFlags(cmd)
	return connected(cmd, func(ctx context.Context, s session) error {
		decision, err := flags.decision(ctx, s.args)
		if err != nil {
			return err
		}
		decision.Lifted = true
		_, err = s.decide(ctx, cmd.Name(), decision)
		return err
	})
}

type pinFlags struct {
	lock, as string
	reason   *string
}

func addPinFlags(cmd *cobra.Command) *pinFlags {
	f := &pinFlags{reason: reasonFlag(cmd)}
	cmd.Flags().StringVar(&f.lock, "lock", "", "A planton.lock, in place of the argument.")
	cmd.Flags().StringVar(&f.as, "as", "", "What tells this lock from others. "+
		"The default is its git origin and its path there, or else its full path.")
	cli.Once(cmd, "lock", "as")
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		switch {
		case f.lock != "" && len(args) > 0:
			return errors.New("--lock says what is meant, so it takes no argument")
		case f.lock != "":
			return nil
		case f.as != "":
			return errors.New("--as names a lock, so it needs --lock")
		}
		return cobra.ExactArgs(1)(cmd, args)
	}
	return f
}

func (f *pinFlags) decision(ctx context.Context, args []string) (wire.Decision, error) {
	e := wire.Event{Kind: wire.Pin, Reason: *f.reason}
	switch {
	case f.lock == "":
		e.Subject = args[0]
	case f.as != "":
		e.Subject = wire.LockPrefix + strings.TrimPrefix(f.as, wire.LockPrefix)
	default:
		path, err := filepath.Abs(f.lock)
		if err != nil {
			return wire.Decision{}, err
		}
		e.Subject = wire.LockPrefix + lockName(ctx, path)
	}
	return wire.Decision{Event: e}, nil
}

// lockName is the same in every checkout of a repository, and differs between repositories.
func lockName(ctx context.Context, path string) string {
	git := func(args ...string) (string, error) {
		cmd := exec.CommandContext(ctx, "git", args...)
		cmd.Dir = filepath.Dir(path)
		out, err := cmd.Output()
		return strings.TrimSpace(string(out)), err
	}
	folder, err := git("rev-parse", "--show-prefix")
	if err != nil {
		return filepath.ToSlash(path)
	}
	origin, err := git("config", "--get", "remote.origin.url")
	if err != nil {
		return filepath.ToSlash(path)
	}
	return repositoryName(origin) + "/" + folder + filepath.Base(path)
}

// repositoryName returns HOST/PATH for a git URL in any of its forms, without its credentials.
func repositoryName(origin string) string {
	name := strings.Replace(origin[strings.LastIndex(origin, "@")+1:], ":", "/", 1) // USER@HOST:PATH
	if u, err := url.Parse(origin); err == nil && u.Host != "" {
		name = u.Hostname() + u.Path
	}
	return strings.ToLower(strings.TrimSuffix(strings.TrimRight(name, "/"), ".git"))
}

func lockedFiles(path string) ([]wire.Pinned, error) {
	lock, err := lockfile.Read(path)
	if err != nil {
		return nil, err
	}
	var files []wire.Pinned
	for _, pin := range lock.Pins(nil) {
		file := wire.Pinned{Name: pin.Name, Digest: pin.Digest}
		if !slices.Contains(files, file) {
			files = append(files, file)
		}
	}
	if len(files) == 0 {
		return nil, fault.Invalid("%s pins nothing: run 'planton lock' first", path)
	}
	return files, nil
}

func (s session) listLacking(lacking []wire.Lack, lock string) {
	if len(lacking) == 0 {
		return
	}
	s.status.Notice("Warning: the mirror cannot serve these of the lock's files from its store:")
	for _, lack := range lacking {
		s.status.Notice(fmt.Sprintf("  %s: %s", lack.Name, lack.Why))
	}
	s.status.Notice("They are kept once they are there. To fetch what can be fetched:\n  " +
		s.command("sync", "--lock", shellenv.Quote(lock)))
}
