package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/planton-mirror/planton-mirror/internal/admin/export"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/units"
	"github.com/planton-mirror/planton-mirror/internal/cli"
	"github.com/planton-mirror/planton-mirror/internal/protocol/bundle"
)

// exportFlags are what export is told.
type exportFlags struct {
	request                export.Request
	keyFile, output, split string
	self, dryRun           bool
}

func exportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export --key FILE -o BUNDLE",
		Short: "Write a signed bundle for an air-gapped site",
		Example: "planton-mirror export --lock planton.lock --key site.key -o week1.bundle\n" +
			"planton-mirror export --tag v0.6.30 --since week1.bundle --key site.key -o week2.bundle",
	}
	var f exportFlags
	req := &f.request
	flags := cmd.Flags()
	selectionFlags(flags, &req.Selection)
	flags.StringVar(&req.Lock, "lock", "", "A planton.lock: its components, modules, plugins, providers and CLIs.")
	flags.StringVar(&req.Wants, "wants", "",
		"A file from 'planton-mirror wants'. A name that cannot be had is left out, and reported.")
	flags.StringVar(&req.Since, "since", "", "An earlier bundle, or an inventory. Only what is new or lost is carried.")
	flags.BoolVar(&req.Originals, "originals", false,
		"Carry components as published, for scanners that want whole files.")
	flags.BoolVar(&req.Trees, "trees", false,
		"Carry a plugin or CLI as deltas of its files, if another version has crossed. "+
			"The other side then lacks the archive itself, which stock Pulumi and locks of format 1 need.")
	flags.StringArrayVar(&req.Programs, "program", nil,
		"An executable to add, such as planton for another platform. Repeatable.")
	flags.BoolVar(&f.self, "self", false, "Add this planton-mirror, and the planton beside it or on PATH.")
	flags.StringVar(&f.keyFile, "key", "", "The private key.")
	flags.StringVarP(&f.output, "output", "o", "", "The bundle to write.")
	flags.StringVar(&f.split, "split", "", "Write numbered parts of at most this size, such as 4GB.")
	flags.BoolVar(&f.dryRun, "dry-run", false, "Only list what would be carried, and its size.")
	cli.Once(cmd, "lock", "wants", "since", "source", "output")
	return connected(cmd, func(ctx context.Context, s session) error { return s.export(ctx, f) })
}

func (s session) export(ctx context.Context, f exportFlags) error {
	partSize, err := f.partSize()
	if err != nil {
		return err
	}
	req, err := f.wholeRequest()
	if err != nil {
		return err
	}
	exporter := export.Exporter{Mirror: s.mirror, Notice: s.status.Notice}
	if f.dryRun {
		plan, err := exporter.Plan(ctx, req, "")
		if err != nil {
			return err
		}
		defer plan.Close()
		return s.reportPlan(plan, nil, "A dry run")
	}
	key, err := bundle.LoadPrivateKey(f.keyFile)
	if err != nil {
		return err
	}
	plan, err := exporter.Plan(ctx, req, filepath.Dir(f.output))
	if err != nil {
		return err
	}
	defer plan.Close()
	files, err := bundle.Create(f.output, partSize, func(w io.Writer) (string, error) {
		err := bundle.Write(w, plan.Inventory, plan.SBOM, key, plan.Open)
		return plan.Inventory.ID, err
	})
	if err != nil {
		return err
	}
	return s.reportPlan(plan, files, "Wrote the bundle")
}

// partSize returns zero for a bundle in one piece.
func (f exportFlags) partSize() (int64, error) {
	if f.split == "" {
		return 0, nil
	}
	var size units.Size
	if err := size.UnmarshalText([]byte(f.split)); err != nil || size < bundle.MinPart {
		return 0, fault.Invalid("--split takes a size of at least 4KiB, such as 4GB")
	}
	return int64(size), nil
}

// wholeRequest adds the programs of --self, and fails if the flags do not say enough.
func (f exportFlags) wholeRequest() (export.Request, error) {
	req := f.request
	if f.self {
		own, err := ownPrograms()
		if err != nil {
			return export.Request{}, err
		}
		req.Programs = slices.Concat(req.Programs, own)
	}
	namesFile := req.Lock != "" || req.Wants != "" || req.Since != ""
	hasContent := namesFile || len(req.Selection.Tags) > 0 || len(req.Programs) > 0
	hasDestination := f.dryRun || (f.keyFile != "" && f.output != "")
	if !hasContent || !hasDestination {
		return export.Request{}, fault.Invalid("export needs --key, -o, and one of --lock, --tag or --wants")
	}
	return req, nil
}

func ownPrograms() ([]string, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	for _, place := range []string{filepath.Join(filepath.Dir(self), "planton"), "planton"} {
		if planton, err := exec.LookPath(place); err == nil {
			return []string{self, planton}, nil
		}
	}
	return nil, fault.Absent("--self needs planton beside this program or on PATH; or name it with --program")
}

// reportPlan prints a bundle, and fails if it lacks any of what the other side wants.
func (s session) reportPlan(plan *export.Plan, files []string, verb string) error {
	printErr := newSummary(plan.Inventory, files).print(s.json, verb)
	if len(plan.LeftOut) == 0 {
		return printErr
	}
	const format = "the bundle is sound, but leaves out %d of the wants:\n%w"
	leftOut := fmt.Errorf(format, len(plan.LeftOut), errors.Join(plan.LeftOut...))
	return errors.Join(printErr, leftOut)
}
