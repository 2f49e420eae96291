package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/planton-mirror/planton-mirror/internal/cli"
	"github.com/planton-mirror/planton-mirror/internal/protocol/remote"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
)

const decisionsPath = "/v1/admin/decisions"

// exampleName is the component that examples name.
const exampleName = "plantonhq/planton/v0.6.30/pulumi-kubernetesjob_linux_amd64.gz"

func decisionCommands() []*cobra.Command {
	return []*cobra.Command{
		decisionCommand(wire.Event{Kind: wire.Block}, &cobra.Command{
			Use:   "block DIGEST|NAME|OWNER/REPO/TAG|PROVIDER/VERSION",
			Short: "Refuse a digest, a name, a release or a provider's version everywhere",
			Long: `Refuse a digest, a name, a release or a provider's version everywhere.

A block on a release reaches all its names, held or not, and latest passes over it.
Bytes that another release also has are still served under that one: to stop them, block their digest.
Mirrors and plantons from before blocks on releases and providers keep those, and do not apply them.`,
			Example: "planton-mirror block " + exampleName + " --reason 'deletes volumes'\n" +
				"planton-mirror block plantonhq/planton/v0.6.30 --reason 'built from the wrong branch'\n" +
				"planton-mirror block registry.opentofu.org/hashicorp/kubernetes/2.38.0 --reason 'leaks tokens'",
			Args: cobra.ExactArgs(1),
		}),
		decisionCommand(wire.Event{Kind: wire.Block, Lifted: true}, &cobra.Command{
			Use:     "unblock DIGEST|NAME|OWNER/REPO/TAG|PROVIDER/VERSION",
			Short:   "Lift a block",
			Example: "planton-mirror unblock " + exampleName,
			Args:    cobra.ExactArgs(1),
		}),
		decisionCommand(wire.Event{Kind: wire.Approve}, &cobra.Command{
			Use:   "approve NAME [DIGEST]",
			Short: "Let a name stand for bytes that were held aside, or that its origin has now",
			Long: `Let a name stand for bytes that were held aside, or that its origin has now.

With the digest that is served, the name keeps those bytes, and leaves 'ls --changed' until yet others come.`,
			Example: "planton-mirror approve " + exampleName,
			Args:    cobra.RangeArgs(1, 2),
		}),
		pinCommand(),
		unpinCommand(),
		listDecisionsCommand(),
	}
}

// decisionCommand completes a command that makes a decision like template. Its arguments are the subject and any value.
func decisionCommand(template wire.Event, cmd *cobra.Command) *cobra.Command {
	reason := reasonFlag(cmd)
	return connected(cmd, func(ctx context.Context, s session) error {
		decision := template
		decision.Reason = *reason
		decision.Subject = s.args[0]
		if len(s.args) > 1 {
			decision.Value = s.args[1]
		}
		_, err := s.decide(ctx, cmd.Name(), wire.Decision{Event: decision})
		return err
	})
}

func reasonFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("reason", "", "Why, for the audit log and for clients.")
}

// decide makes a decision, and says so by the name of its command.
func (s session) decide(ctx context.Context, verb string, decision wire.Decision) (wire.Decided, error) {
	made, err := remote.Post[wire.Decided](ctx, s.mirror, decisionsPath, decision)
	if err != nil {
		return made, err
	}
	if made.Warning != "" {
		s.status.Notice("Warning: " + made.Warning)
	}
	line := fmt.Sprintf("Done: %s %s %s", verb, made.Subject, cmp.Or(made.Value, filesOf(made.Event)))
	return made, show(s, made, strings.TrimSpace(line))
}

// filesOf counts the files of a lock's pin. Any other decision has none.
func filesOf(e wire.Event) string {
	switch len(e.Digests) {
	case 0:
		return ""
	case 1:
		return "(1 file)"
	}
	return fmt.Sprintf("(%d files)", len(e.Digests))
}

func listDecisionsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "decisions", Short: "List the decisions in force", Example: "planton-mirror decisions"}
	return connected(cmd, func(ctx context.Context, s session) error {
		events, err := s.inForce(ctx, "")
		if err != nil {
			return err
		}
		return cli.Table(s.json, "KIND\tSUBJECT\tBY\tWHEN\tDETAIL", events, func(e wire.Event) []string {
			detail := strings.TrimSpace(cmp.Or(e.Reason, e.Value) + " " + filesOf(e))
			return []string{string(e.Kind), e.Subject, e.Actor, e.Time.Format(time.DateTime), detail}
		})
	})
}

// inForce returns the decisions of a kind, or with none of every kind, that have not been lifted.
func (s session) inForce(ctx context.Context, kind wire.EventKind) ([]wire.Event, error) {
	events, err := remote.Get[[]wire.Event](ctx, s.mirror, decisionsPath+"?kind="+string(kind))
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(events, func(e wire.Event) bool { return e.Lifted }), nil
}
