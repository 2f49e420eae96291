package pulumi

import (
	"context"
	"os"

	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/pulumicli"
)

// diagnosed returns failure as it is, after telling the user of a fault of this machine
// that may be its cause. Pulumi's own words for these blame a plugin or the backend.
func (x *execution) diagnosed(ctx context.Context, failure error) error {
	if failure == nil || ctx.Err() != nil {
		return failure
	}
	if err := pulumicli.CheckHome(); err != nil {
		x.engine.report.Noticef("A likely cause: %v", err)
	}
	if pulumicli.HasPasswdEntry() || !x.to.backend.IsSelfManaged() {
		return failure
	}
	cmd := x.command("whoami", "--non-interactive")
	cmd.Dir = os.TempDir()
	printed, _ := capture(ctx, cmd) // what it prints tells
	if err := pulumicli.ExplainAccount(printed); err != nil {
		x.engine.report.Noticef("A likely cause: %v", err)
	}
	return failure
}
