package runner

import (
	"context"
	"os"

	"github.com/planton-mirror/planton-mirror/internal/config/clientconfig"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
)

// diagnose tells the user of a fault of this machine that may be why Pulumi
// failed. Pulumi's own words for these blame a plugin or the backend.
func (d *deployment) diagnose(ctx context.Context, failure error) {
	if failure == nil || ctx.Err() != nil {
		return
	}
	if err := clientconfig.CheckPulumiHome(); err != nil {
		d.Noticef("A likely cause: %v", err)
	}
	if project.HasPasswdEntry() || !project.SelfManaged(d.backend) {
		return
	}
	printed, _ := d.quietly(ctx, os.TempDir(), "whoami", "--non-interactive") // what it prints tells
	if err := project.ExplainAccount(printed); err != nil {
		d.Noticef("A likely cause: %v", err)
	}
}
