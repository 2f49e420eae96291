package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"sync/atomic"

	"github.com/planton-mirror/planton-mirror/client"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/interrupts"
	"github.com/planton-mirror/planton-mirror/internal/cli"
	"github.com/planton-mirror/planton-mirror/internal/runner/board"
	"github.com/planton-mirror/planton-mirror/internal/runner/deploy"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/outcome"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/runner/sets"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// run performs the operation, and sums it up however it ends.
func (c *operation) run(ctx context.Context, a app) error {
	if err := c.summary.prepare(&c.job.Options); err != nil {
		return err
	}
	run, err := c.perform(ctx, a)
	run.Operation = c.op
	return c.summary.conclude(run, err)
}

// perform reads what the flags name, and takes it through the operation. The run has no resources if none had a turn.
func (c *operation) perform(ctx context.Context, a app) (none outcome.Run, _ error) {
	if takesSet(c.op) && c.atOnce < 1 {
		return none, fault.Invalid("--parallel is %d: write 1 or more", c.atOnce)
	}
	voice := &voice{status: cli.NewStatus()}
	connection, err := client.New(client.Config{Settings: a.flags(), Notice: voice.notice, Progress: voice.progress})
	if err != nil {
		return none, err
	}
	closeKeyboard, err := c.connect()
	if err != nil {
		return none, err
	}
	defer closeKeyboard()
	if c.isByState {
		return c.runByState(ctx, project.New(connection))
	}
	set, err := sets.Read(ctx, project.New(connection), c.job)
	if err != nil {
		return none, err
	}
	if set.IsAlone() && len(c.only) == 0 {
		return set.RunAlone(ctx, c.op)
	}
	return c.runSet(ctx, set, voice)
}

func (c *operation) runSet(ctx context.Context, set *sets.Set, v *voice) (none outcome.Run, _ error) {
	if !takesSet(c.op) {
		return none, fault.Invalid("this command takes one manifest, and that names a set: run it for each")
	}
	if err := set.Check(ctx, c.op, c.only); err != nil {
		return none, err
	}
	if c.op == engine.Outputs {
		return none, c.printOutputs(ctx, set)
	}
	if err := c.approve(ctx, set, v); err != nil {
		return none, err
	}
	c.summary.asTable = !c.summary.asJSON
	return c.watch(ctx, set, c.op, v)
}

// connect gives the job its streams, and decides whether it may ask.
func (c *operation) connect() (closeKeyboard func(), err error) {
	keyboard, closeKeyboard := os.Stdin, func() {}
	in := c.job.Manifest
	if in.Manifest == "-" || in.StackInput == "-" || slices.Contains(in.Further, "-") {
		if tty, err := os.Open("/dev/tty"); err == nil {
			keyboard, closeKeyboard = tty, func() { tty.Close() }
		}
	}
	canAsk := cli.IsTerminal(keyboard) && cli.IsTerminal(c.summary.log())
	changes := c.op == engine.Apply || c.op == engine.Destroy
	// Upstream's tofu commands have never gone ahead unasked, so a script may count on that.
	if changes && !canAsk && !c.yes && c.job.Tool.Engine() == contract.Terraform {
		closeKeyboard()
		return nil, fault.Invalid("there is no terminal on which to ask for approval: pass --auto-approve")
	}
	options := &c.job.Options
	options.Confirm = canAsk && !c.yes
	options.Stdin = keyboard
	options.Stdout = c.summary.log()
	options.Stderr = os.Stderr
	return closeKeyboard, nil
}

// watch runs a set on a board.
func (c *operation) watch(ctx context.Context, set *sets.Set, op engine.Operation, v *voice) (outcome.Run, error) {
	interrupts.OutliveReaders()
	shown := board.New(c.summary.log())
	v.board.Store(shown)
	defer v.board.Store(nil)
	stop := context.AfterFunc(ctx, shown.Interrupted)
	defer stop()
	return set.Run(ctx, op, c.atOnce, shown)
}

// voice gives notices to the board while there is one, since nothing else may then write to the terminal.
type voice struct {
	status *cli.Status
	board  atomic.Pointer[board.Board]
}

func (v *voice) notice(message string) {
	if shown := v.board.Load(); shown != nil {
		shown.Notice(message)
		return
	}
	v.status.Notice(message)
}

func (v *voice) progress(what string, done, total int64) {
	if shown := v.board.Load(); shown != nil {
		shown.Progress(what, done, total)
		return
	}
	v.status.Progress(what, done, total)
}

// printOutputs prints all that can be read, even if some cannot.
func (c *operation) printOutputs(ctx context.Context, set *sets.Set) error {
	if len(c.job.Options.OutputNames()) > 0 {
		return fault.Invalid("the outputs of a set take no arguments: name one manifest, or use --json")
	}
	all, missing := set.Outputs(ctx, c.atOnce)
	if !c.job.Options.PrintsJSON() {
		for _, outputs := range all {
			fmt.Print(cli.Printable(deploy.OutputsTable(outputs.Label, outputs.Values)))
		}
		return missing
	}
	byLabel := map[string]engine.OutputValues{}
	for _, outputs := range all {
		byLabel[outputs.Label] = outputs.Values
	}
	return cmp.Or(cli.PrintJSON(byLabel), missing)
}
