package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
)

// fileCommand completes a command whose result is a file for export to read.
func fileCommand(cmd *cobra.Command, produce func(context.Context, session) ([]byte, error)) *cobra.Command {
	output := cmd.Flags().StringP("output", "o", "", "The file to write, in place of standard output.")
	return connected(cmd, func(ctx context.Context, s session) error {
		text, err := produce(ctx, s)
		if err != nil {
			return err
		}
		if *output != "" {
			return atomicfile.WriteBytes(*output, 0o644, text)
		}
		_, err = os.Stdout.Write(text)
		return err
	})
}

func inventoryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "inventory",
		Short:   "List what the mirror holds and has lost, for export --since",
		Example: "planton-mirror inventory -o inside.json",
	}
	return fileCommand(cmd, func(ctx context.Context, s session) ([]byte, error) {
		return remote.Post[json.RawMessage](ctx, s.mirror, "/v1/admin/inventory", struct{}{})
	})
}

func wantsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "wants",
		Short:   "List what an offline mirror lacked or has lost, for export --wants",
		Example: "planton-mirror wants -o wants.txt",
	}
	return fileCommand(cmd, func(ctx context.Context, s session) ([]byte, error) {
		wants, err := remote.Get[[]wire.Want](ctx, s.mirror, "/v1/admin/wants")
		if err != nil {
			return nil, err
		}
		var out bytes.Buffer
		for _, want := range wants {
			if !s.json {
				fmt.Fprintln(&out, want.Line())
				continue
			}
			if err := json.NewEncoder(&out).Encode(want); err != nil {
				return nil, err
			}
		}
		return out.Bytes(), nil
	})
}
