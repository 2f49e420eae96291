package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/cli"
	"github.com/planton-mirror/planton-mirror/internal/config/serverconfig"
	"github.com/planton-mirror/planton-mirror/internal/protocol/bundle"
)

func keygenCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "keygen -o NAME",
		Short: "Make a key pair for signing bundles",
		Long: "Write NAME.key and NAME.pub, in minisign's formats.\n" +
			"With " + bundle.PasswordVariable + " set, or the same with _FILE, the private key is encrypted.",
		Example: "planton-mirror keygen -o site",
		Args:    cobra.NoArgs,
	}
	name := cmd.Flags().StringP("output", "o", "", "The files' name, without a suffix.")
	cmd.RunE = func(*cobra.Command, []string) error {
		if *name == "" {
			return fault.Invalid("name the key with -o NAME")
		}
		id, err := bundle.GenerateKey(*name)
		if err != nil {
			return err
		}
		const format = "Wrote %s.key and %[1]s.pub, key %s. Keep the first secret; give the second to the other side.\n"
		fmt.Printf(format, *name, id)
		return nil
	}
	return cmd
}

func inspectCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "inspect BUNDLE",
		Short:   "Verify and list a bundle, with no server",
		Example: "planton-mirror inspect week1.bundle --trust-key site.pub",
		Args:    cobra.ExactArgs(1),
	}
	cmd.Flags().SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if name == "key" {
			return "trust-key"
		}
		return pflag.NormalizedName(name)
	})
	isComma := func(r rune) bool { return r == ',' }
	serversKeys := strings.FieldsFunc(os.Getenv(serverconfig.EnvName("trust-key")), isComma)
	keyFiles := cmd.Flags().StringSlice("trust-key", serversKeys, "A public key file to trust. Repeatable.")
	asJSON := cmd.Flags().Bool("json", false, "Print JSON.")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		inv, err := verifyBundle(cmd.Context(), args[0], *keyFiles)
		if err != nil {
			return err
		}
		return newSummary(inv, nil).print(*asJSON, "Verified the bundle")
	}
	return cmd
}

// verifyBundle reads all of a bundle, and returns its inventory.
func verifyBundle(ctx context.Context, path string, keyFiles []string) (*bundle.Inventory, error) {
	keys, err := bundle.LoadKeys(keyFiles)
	if err != nil {
		return nil, err
	}
	file, err := bundle.OpenFile(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	b, err := bundle.Open(&metered{r: file, status: cli.NewStatus(), what: "Verifying", total: file.Size}, keys)
	if err != nil {
		return nil, err
	}
	if err := b.Each(func(bundle.Object, io.Reader) error { return ctx.Err() }); err != nil {
		return nil, err
	}
	return b.Inventory, nil
}

func importCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "import BUNDLE",
		Short:   "Stream a bundle into the mirror",
		Long:    "Stream a bundle into the mirror. For one in parts, name any part, or the name that they share.",
		Example: "planton-mirror import week1.bundle",
		Args:    cobra.ExactArgs(1),
	}
	return connected(cmd, func(ctx context.Context, s session) error {
		file, err := bundle.OpenFile(s.args[0])
		if err != nil {
			return err
		}
		defer file.Close()
		body := &metered{r: file, status: s.status, what: "Importing", total: file.Size}
		job, err := s.mirror.Import(ctx, body, file.Size)
		s.status.Progress("", 0, 0) // erases the line of an upload that was cut short
		if err != nil {
			return err
		}
		return s.conclude(ctx, job)
	})
}
