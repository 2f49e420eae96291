package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/cli"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/outcome"
	"github.com/planton-mirror/planton-mirror/internal/runner/sets"
)

// approve asks once for a whole set, if there is a keyboard, wherever the log goes. An apply is planned first.
func (c *operation) approve(ctx context.Context, set *sets.Set, v *voice) error {
	keyboard, _ := c.job.Options.Stdin.(*os.File)
	if c.yes || !cli.IsTerminal(keyboard) || c.op != engine.Apply && c.op != engine.Destroy {
		return nil
	}
	screen, closeScreen := openScreen()
	defer closeScreen()
	if c.op == engine.Destroy {
		labels := set.Labels(c.op)
		fmt.Fprintf(screen, "This destroys, in order:\n  %s\n", cli.Printable(strings.Join(labels, "\n  ")))
		return ask(ctx, keyboard, screen, fmt.Sprintf("Destroy all that these %d have deployed?", len(labels)))
	}
	plan, err := c.watch(ctx, set, engine.Plan, v)
	unwritten := plan.WriteTable(screen)
	if err != nil {
		return err
	}
	if unwritten != nil {
		return unwritten
	}
	question := "Apply this?"
	if waiting := plan.Count(outcome.Waiting); waiting > 0 {
		question = fmt.Sprintf("Apply this, and the %d that could not be previewed?", waiting)
	}
	if plan.Count(outcome.Changed, outcome.Waiting) == 0 {
		question = "Nothing would change. Apply all the same?"
	}
	return ask(ctx, keyboard, screen, question)
}

// openScreen returns the terminal, even if both streams go elsewhere.
func openScreen() (_ *os.File, done func()) {
	tty, err := os.OpenFile("/dev/tty", os.O_WRONLY, 0)
	if err != nil {
		return os.Stderr, func() {}
	}
	return tty, func() { tty.Close() }
}

// ask returns nil only for a yes.
func ask(ctx context.Context, keyboard io.Reader, out io.Writer, question string) error {
	fmt.Fprintf(out, "\n%s Type yes: ", question)
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(keyboard).ReadString('\n') // the end of the input is a no
		answers <- strings.TrimSpace(line)
	}()
	select {
	case <-ctx.Done():
		fmt.Fprintln(out)
		return ctx.Err()
	case answer := <-answers:
		if !strings.EqualFold(answer, "yes") {
			return errors.New("the answer was not yes, so nothing was changed")
		}
		return nil
	}
}
