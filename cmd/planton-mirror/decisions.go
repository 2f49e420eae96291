package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/units"
	"github.com/planton-mirror/planton-mirror/internal/cli"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
)

const decisionsPath = "/v1/admin/decisions"

func decisionCommand(use, short, example string, args cobra.PositionalArgs, decision wire.Event) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Example: "planton-mirror " + example, Args: args}
	cmd.Flags().StringVar(&decision.Reason, "reason", "", "Why, for the audit log and for clients.")
	return connected(cmd, func(s session) error {
		if decision.Subject = s.args[0]; len(s.args) > 1 {
			decision.Value = s.args[1]
		}
		e, err := remote.Post[wire.Decided](s, s.mirror, decisionsPath, decision)
		if err != nil {
			return err
		}
		if e.Warning != "" {
			s.status.Notice("Warning: " + e.Warning)
		}
		return show(s, e, strings.TrimSpace(fmt.Sprintf("Done: %s %s %s", cmd.Name(), e.Subject, e.Value)))
	})
}

func inForce(s session, kind string) ([]wire.Event, error) {
	events, err := remote.Get[[]wire.Event](s, s.mirror, decisionsPath+"?kind="+kind)
	return slices.DeleteFunc(events, func(e wire.Event) bool { return e.Lifted }), err
}

func decisionCommands() []*cobra.Command {
	const name = "plantonhq/planton/v0.6.30/pulumi-kubernetesjob_linux_amd64.gz"
	one := cobra.ExactArgs(1)
	return []*cobra.Command{
		decisionCommand("block DIGEST|NAME", "Refuse a digest or a name everywhere", "block "+name+" --reason 'deletes volumes'", one, wire.Event{Kind: wire.Block}),
		decisionCommand("unblock DIGEST|NAME", "Lift a block", "unblock "+name, one, wire.Event{Kind: wire.Block, Lifted: true}),
		decisionCommand("approve NAME [DIGEST]", "Let a name stand for bytes that were held aside, or that its origin has now", "approve "+name, cobra.RangeArgs(1, 2), wire.Event{Kind: wire.Approve}),
		decisionCommand("pin DIGEST|NAME|OWNER/REPO/TAG", "Keep content from gc", "pin plantonhq/planton/v0.6.30", one, wire.Event{Kind: wire.Pin}),
		decisionCommand("unpin DIGEST|NAME|OWNER/REPO/TAG", "Lift a pin", "unpin plantonhq/planton/v0.6.30", one, wire.Event{Kind: wire.Pin, Lifted: true}),
		connected(&cobra.Command{Use: "decisions", Short: "List the decisions in force", Example: "planton-mirror decisions"}, func(s session) error {
			events, err := inForce(s, "")
			if err != nil {
				return err
			}
			return cli.Table(s.json, "KIND\tSUBJECT\tBY\tWHEN\tDETAIL", events, func(e wire.Event) []string {
				return []string{string(e.Kind), e.Subject, e.Actor, e.Time.Format(time.DateTime), cmp.Or(e.Reason, e.Value)}
			})
		}),
	}
}

func tokenCommand() *cobra.Command {
	create := &cobra.Command{Use: "create NAME", Short: "Issue a token, which is shown once", Args: cobra.ExactArgs(1),
		Example: "planton-mirror token create ci --scope read --source 'plantonhq/*' --source 'pulumi/*' --expires 90d"}
	scope := create.Flags().String("scope", "read", "read, publish or admin.")
	sources := create.Flags().StringSlice("source", nil, "An OWNER/REPO pattern that the token is limited to. Repeatable.")
	expires := create.Flags().String("expires", "90d", "How long it lasts. 0s is for ever.")
	connected(create, func(s session) error {
		grant := wire.Grant{Caller: wire.Caller{Name: s.args[0], Scope: wire.Scope(*scope), Sources: *sources}}
		var life units.Duration
		if err := life.UnmarshalText([]byte(*expires)); err != nil {
			return fault.Invalid("--expires: %w", err)
		} else if life > 0 {
			grant.Expires = time.Now().Add(life.Value()).UTC()
		}
		token, err := remote.Post[wire.NewToken](s, s.mirror, "/v1/admin/tokens", grant)
		if err != nil {
			return err
		}
		return show(s, token, token.Token)
	})
	ls := connected(&cobra.Command{Use: "ls", Aliases: []string{"list"}, Short: "List tokens", Example: "planton-mirror token ls"}, func(s session) error {
		events, err := inForce(s, string(wire.Token))
		if err != nil {
			return err
		}
		return cli.Table(s.json, "ID\tNAME\tSCOPE\tSOURCES\tEXPIRES", events, func(e wire.Event) []string {
			expires := "never"
			if !e.Grant.Expires.IsZero() {
				expires = e.Grant.Expires.Format(time.DateTime)
			}
			return []string{e.Subject, e.Grant.Name, string(e.Grant.Scope), cmp.Or(strings.Join(e.Grant.Sources, ","), "*"), expires}
		})
	})
	cmd := &cobra.Command{Use: "token", Short: "Issue, list and revoke tokens"}
	revoke := decisionCommand("revoke ID|NAME", "Revoke a token", "token revoke ci", cobra.ExactArgs(1),
		wire.Event{Kind: wire.Token, Lifted: true})
	cmd.AddCommand(create, ls, revoke)
	return cmd
}
