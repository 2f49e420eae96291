package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"aead.dev/minisign"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/admin/export"
	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/units"
	"github.com/planton-mirror/planton-mirror/internal/cli"
	"github.com/planton-mirror/planton-mirror/internal/config/serverconfig"
	"github.com/planton-mirror/planton-mirror/internal/protocol/bundle"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
)

func keygenCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "keygen -o NAME", Short: "Make a key pair for signing bundles", Args: cobra.NoArgs, Example: "planton-mirror keygen -o site",
		Long: "Write NAME.key and NAME.pub, in minisign's formats.\nWith " + bundle.PasswordVariable + " set, the private key is encrypted."}
	name := cmd.Flags().StringP("output", "o", "", "The files' name, without a suffix.")
	cmd.RunE = func(*cobra.Command, []string) error {
		if *name == "" {
			return fault.Invalid("name the key with -o NAME")
		}
		id, err := bundle.GenerateKey(*name)
		if err == nil {
			fmt.Printf("Wrote %s.key and %[1]s.pub, key %s. Keep the first secret; give the second to the other side.\n", *name, id)
		}
		return err
	}
	return cmd
}

// summary is how export and inspect print a bundle.
type summary struct {
	ID    string   `json:"id,omitempty"`
	Size  int64    `json:"size"`
	Files []string `json:"files,omitempty"`
	*bundle.Inventory
}

func (b summary) print(asJSON bool, verb string) error {
	if asJSON {
		return cli.PrintJSON(b)
	}
	carried := map[artifact.Blob]bundle.Object{}
	for _, o := range b.Objects {
		carried[o.Content] = o
	}
	err := cli.Table(false, "NAME\tPUBLISHED\tCARRIED\tAS", b.Records, func(r artifact.Record) []string {
		return []string{r.Name.String(), units.Bytes(r.Original.Size), units.Bytes(carried[r.Content].Size), cmp.Or(carried[r.Content].Encoding, "already there")}
	})
	needs := map[string]bool{}
	for _, h := range b.Earlier {
		if h.Required && h.Bundle != "" && !needs[h.Bundle] {
			needs[h.Bundle] = true
			fmt.Println("Builds on the bundle", cli.Printable(h.Bundle))
		}
	}
	fmt.Printf("%s: %d names, %d decisions, %s\n", strings.Join(append([]string{verb, b.ID}, b.Files...), " "), len(b.Records), len(b.Events), units.Bytes(b.Size))
	return err
}

func exportCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "export --key FILE -o BUNDLE", Short: "Write a signed bundle for an air-gapped site",
		Example: "planton-mirror export --lock planton.lock --key site.key -o week1.bundle\nplanton-mirror export --tag v0.6.30 --since week1.bundle --key site.key -o week2.bundle"}
	var req export.Request
	flags := cmd.Flags()
	selectionFlags(flags, &req.Selection)
	flags.StringVar(&req.Lock, "lock", "", "A planton.lock: its components, plugins and Pulumi CLI.")
	flags.StringVar(&req.Wants, "wants", "",
		"A file from 'planton-mirror wants'. A name that cannot be had is left out, and reported.")
	flags.StringVar(&req.Since, "since", "", "An earlier bundle, or an inventory. Only what is new or lost is carried.")
	flags.BoolVar(&req.Originals, "originals", false, "Carry components as published, for scanners that want whole files.")
	flags.StringArrayVar(&req.Programs, "program", nil, "An executable to add, such as planton for another platform. Repeatable.")
	self := flags.Bool("self", false, "Add this planton-mirror, and the planton beside it or on PATH.")
	keyFile, output := flags.String("key", "", "The private key."), flags.StringP("output", "o", "", "The bundle to write.")
	split := flags.String("split", "", "Write numbered parts of at most this size, such as 4GB.")
	dryRun := flags.Bool("dry-run", false, "Only list what would be carried, and its size.")
	cli.Once(cmd, "lock", "wants", "since", "source", "output")
	return connected(cmd, func(s session) (err error) {
		var partSize units.Size
		if *split != "" && (partSize.UnmarshalText([]byte(*split)) != nil || partSize < bundle.MinPart) {
			return fault.Invalid("--split takes a size of at least 4KiB, such as 4GB")
		}
		if *self {
			programs, err := ownPrograms()
			if req.Programs = append(req.Programs, programs...); err != nil {
				return err
			}
		}
		if req.Lock+req.Wants+req.Since == "" && len(req.Selection.Tags)+len(req.Programs) == 0 || !*dryRun && (*keyFile == "" || *output == "") {
			return fault.Invalid("export needs --key, -o, and one of --lock, --tag or --wants")
		}
		var key minisign.PrivateKey
		spool := ""
		if !*dryRun {
			if key, err = bundle.LoadPrivateKey(*keyFile); err != nil {
				return err
			}
			spool = filepath.Dir(*output)
		}
		plan, err := export.Exporter{Mirror: s.mirror, Notice: s.status.Notice}.Plan(s, req, spool)
		if err != nil {
			return err
		}
		defer plan.Close()
		if *dryRun {
			err := summary{Size: plan.Size(), Inventory: plan.Inventory}.print(s.json, "A dry run")
			return errors.Join(err, leftOut(plan))
		}
		files, err := bundle.Create(*output, int64(partSize), func(w io.Writer) (string, error) {
			err := bundle.Write(w, plan.Inventory, plan.SBOM, key, plan.Open)
			return plan.ID, err
		})
		if err != nil {
			return err
		}
		err = summary{plan.ID, plan.Size(), files, plan.Inventory}.print(s.json, "Wrote the bundle")
		return errors.Join(err, leftOut(plan))
	})
}

// leftOut fails if a bundle lacks any of what the other side wants.
func leftOut(plan *export.Plan) error {
	if len(plan.LeftOut) == 0 {
		return nil
	}
	reasons := errors.Join(plan.LeftOut...)
	return fmt.Errorf("the bundle is sound, but leaves out %d of the wants:\n%w", len(plan.LeftOut), reasons)
}

func ownPrograms() ([]string, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	planton, err := exec.LookPath(filepath.Join(filepath.Dir(self), "planton"))
	if err != nil {
		if planton, err = exec.LookPath("planton"); err != nil {
			return nil, fault.Absent("--self needs planton beside this program or on PATH; or name it with --program")
		}
	}
	return []string{self, planton}, nil
}

func inspectCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "inspect BUNDLE", Short: "Verify and list a bundle, with no server", Args: cobra.ExactArgs(1),
		Example: "planton-mirror inspect week1.bundle --trust-key site.pub"}
	cmd.Flags().SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(cmp.Or(map[string]string{"key": "trust-key"}[name], name))
	})
	keyFiles := cmd.Flags().StringSlice("trust-key", strings.FieldsFunc(os.Getenv(serverconfig.EnvName("trust-key")), func(r rune) bool { return r == ',' }), "A public key file to trust. Repeatable.")
	asJSON := cmd.Flags().Bool("json", false, "Print JSON.")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		keys, err := bundle.LoadKeys(*keyFiles)
		if err != nil {
			return err
		}
		file, err := bundle.OpenFile(args[0])
		if err != nil {
			return err
		}
		defer file.Close()
		b, err := bundle.Open(&metered{Reader: file, status: cli.NewStatus(), what: "Verifying", total: file.Size}, keys)
		if err == nil {
			err = b.Each(func(bundle.Object, io.Reader) error { return cmd.Context().Err() })
		}
		if err != nil {
			return err
		}
		return summary{ID: b.ID, Size: b.Size(), Inventory: b.Inventory}.print(*asJSON, "Verified the bundle")
	}
	return cmd
}

func importCommand() *cobra.Command {
	return connected(&cobra.Command{Use: "import BUNDLE", Short: "Stream a bundle into the mirror", Args: cobra.ExactArgs(1),
		Long: "Stream a bundle into the mirror. For one in parts, name any part, or the name that they share.", Example: "planton-mirror import week1.bundle"}, func(s session) error {
		file, err := bundle.OpenFile(s.args[0])
		if err != nil {
			return err
		}
		defer file.Close()
		report, err := remote.Send[wire.Report](s, s.mirror, http.MethodPost, "/v1/admin/import", &metered{Reader: file, status: s.status, what: "Importing", total: file.Size})
		if s.status.Progress("", 0, 0); err != nil {
			return err
		}
		s.status.Notice("Imported the bundle " + report.Bundle)
		return s.report(report)
	})
}

// fileCommand is a command whose result is a file for export to read.
func fileCommand(cmd *cobra.Command, produce func(session) ([]byte, error)) *cobra.Command {
	output := cmd.Flags().StringP("output", "o", "", "The file to write, in place of standard output.")
	return connected(cmd, func(s session) error {
		text, err := produce(s)
		if err == nil && *output != "" {
			return atomicfile.WriteBytes(*output, 0o644, text)
		} else if err == nil {
			_, err = os.Stdout.Write(text)
		}
		return err
	})
}

func inventoryCommand() *cobra.Command {
	return fileCommand(&cobra.Command{Use: "inventory", Short: "List what the mirror holds and has lost, for export --since",
		Example: "planton-mirror inventory -o inside.json"},
		func(s session) ([]byte, error) {
			return remote.Post[json.RawMessage](s, s.mirror, "/v1/admin/inventory", struct{}{})
		})
}

func wantsCommand() *cobra.Command {
	return fileCommand(&cobra.Command{Use: "wants", Short: "List what an offline mirror lacked or has lost, for export --wants",
		Example: "planton-mirror wants -o wants.txt"},
		func(s session) ([]byte, error) {
			wants, err := remote.Get[[]wire.Want](s, s.mirror, "/v1/admin/wants")
			var out bytes.Buffer
			for _, w := range wants {
				if s.json {
					err = errors.Join(err, json.NewEncoder(&out).Encode(w))
				} else {
					fmt.Fprintln(&out, w.Line())
				}
			}
			return out.Bytes(), err
		})
}
