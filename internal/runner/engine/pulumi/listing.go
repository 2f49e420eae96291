package pulumi

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/changes"
	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
)

// runListing runs Pulumi, and notes what it changes.
func (x *execution) runListing(ctx context.Context) error {
	eventLog, remove, err := x.openEventLog()
	if err != nil {
		return err
	}
	defer remove()
	run := invocation{args: withFlags(x.args, "--event-log", eventLog)}
	secrets, err := x.watchSecrets(ctx, &run)
	if err != nil {
		return err
	}
	defer secrets.close()
	runErr := x.visibly(ctx, run)

	events, _ := os.ReadFile(eventLog) // then the log is not whole
	log := changes.ReadLog(events, x.task.Operation)
	x.changes = log.Changes()
	if runErr != nil {
		x.changes.Outputs = nil // the log has those that the program meant to give
		x.task.NoteCause(runErr, log.Errors)
		return runErr
	}
	if !log.IsWhole {
		return x.cannotList(errors.New("its event log is not whole"))
	}
	if len(log.Veiled()) == 0 {
		return nil
	}
	changed, err := secrets.changed(ctx, log)
	if err != nil {
		return x.cannotList(err)
	}
	x.changes.Outputs = slices.Sorted(slices.Values(slices.Concat(x.changes.Outputs, changed)))
	return nil
}

// debugCommands gives Pulumi the flag --event-log, and has no other effect on a run.
const debugCommands = "PULUMI_DEBUG_COMMANDS=true"

// openEventLog returns the path of an empty file, which is the user's own if they name one.
func (x *execution) openEventLog() (path string, remove func(), err error) {
	own := flagValue(x.args, "--event-log")
	if own == "" {
		return machine.ScratchFile("events.json")
	}
	if strings.HasPrefix(own, "tcp://") {
		return "", nil, fault.Invalid("planton lists the changes from Pulumi's event log: give --event-log a file")
	}
	return own, func() {}, os.WriteFile(own, nil, 0o600)
}

// flagValue returns what the arguments give one of Pulumi's flags, or else its variable.
func flagValue(args []string, flag string) string {
	value := os.Getenv(variableOf(flag))
	for i, arg := range args {
		if joined, ok := strings.CutPrefix(arg, flag+"="); ok {
			value = joined
		}
		if arg == flag && i+1 < len(args) {
			value = args[i+1]
		}
	}
	return value
}

// withFlags adds flags where they beat the user's, and are still flags.
func withFlags(args []string, flags ...string) []string {
	end := slices.Index(args, "--")
	if end < 0 {
		end = len(args)
	}
	return slices.Concat(args[:end], flags, args[end:])
}

func (x *execution) cannotList(cause error) error {
	return fmt.Errorf("pulumi %s has finished, but its changes cannot be listed: %w", x.cli.Version, cause)
}
