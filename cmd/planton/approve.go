package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/cli"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/outcome"
	"github.com/planton-mirror/planton-mirror/internal/runner/sets"
)

// approve asks once for a whole set, where one manifest's tool would ask. An apply is planned first.
func (c *operation) approve(ctx context.Context, set *sets.Set, v *voice) error {
	out := c.summary.log()
	if !c.job.Options.Confirm || c.op != engine.Apply && c.op != engine.Destroy {
		return nil
	}
	if c.op == engine.Destroy {
		labels := set.Labels(c.op)
		fmt.Fprintf(out, "This destroys, in order:\n  %s\n", cli.Printable(strings.Join(labels, "\n  ")))
		return ask(ctx, c.job.Options.Stdin, out, fmt.Sprintf("Destroy all that these %d have deployed?", len(labels)))
	}
	plan, err := c.watch(ctx, set, engine.Plan, v)
	unwritten := plan.WriteTable(out)
	if err := cmp.Or(err, unwritten); err != nil {
		return err
	}
	question := "Apply this?"
	if waiting := plan.Count(outcome.Waiting); waiting > 0 {
		question = fmt.Sprintf("Apply this, and the %d that could not be previewed?", waiting)
	}
	return ask(ctx, c.job.Options.Stdin, out, question)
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
