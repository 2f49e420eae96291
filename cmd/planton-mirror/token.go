package main

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/units"
	"github.com/planton-mirror/planton-mirror/internal/cli"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
)

func tokenCommand() *cobra.Command {
	revoke := decisionCommand(wire.Event{Kind: wire.Token, Lifted: true}, &cobra.Command{
		Use:     "revoke ID|NAME",
		Short:   "Revoke a token",
		Example: "planton-mirror token revoke ci",
		Args:    cobra.ExactArgs(1),
	})
	cmd := &cobra.Command{Use: "token", Short: "Issue, list and revoke tokens"}
	cmd.AddCommand(createTokenCommand(), listTokensCommand(), revoke)
	return cmd
}

func createTokenCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "create NAME",
		Short:   "Issue a token, which is shown once",
		Example: "planton-mirror token create ci --scope read --source 'plantonhq/*' --source 'pulumi/*' --expires 90d",
		Args:    cobra.ExactArgs(1),
	}
	scope := cmd.Flags().String("scope", "read", "read, publish or admin.")
	sources := cmd.Flags().StringSlice("source", nil, "An OWNER/REPO pattern that the token is limited to. Repeatable.")
	expires := cmd.Flags().String("expires", "90d", "How long it lasts. 0s is for ever.")
	return connected(cmd, func(ctx context.Context, s session) error {
		var life units.Duration
		if err := life.UnmarshalText([]byte(*expires)); err != nil {
			return fault.Invalid("--expires: %w", err)
		}
		grant := wire.Grant{Caller: wire.Caller{Name: s.args[0], Scope: wire.Scope(*scope), Sources: *sources}}
		if life > 0 {
			grant.Expires = time.Now().Add(life.Value()).UTC()
		}
		token, err := remote.Post[wire.NewToken](ctx, s.mirror, "/v1/admin/tokens", grant)
		if err != nil {
			return err
		}
		return show(s, token, token.Token)
	})
}

func listTokensCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "ls",
		Aliases: []string{"list"},
		Short:   "List tokens",
		Example: "planton-mirror token ls",
	}
	return connected(cmd, func(ctx context.Context, s session) error {
		events, err := s.inForce(ctx, wire.Token)
		if err != nil {
			return err
		}
		return cli.Table(s.json, "ID\tNAME\tSCOPE\tSOURCES\tEXPIRES", events, tokenRow)
	})
}

func tokenRow(e wire.Event) []string {
	expires := "never"
	if !e.Grant.Expires.IsZero() {
		expires = e.Grant.Expires.Format(time.DateTime)
	}
	sources := cmp.Or(strings.Join(e.Grant.Sources, ","), "*")
	return []string{e.Subject, e.Grant.Name, string(e.Grant.Scope), sources, expires}
}
