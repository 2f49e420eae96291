package pulumi

import (
	"context"

	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/dryrun"
	"github.com/planton-mirror/planton-mirror/internal/runner/survey"
)

// Survey implements [engine.Engine].
func (e *Engine) Survey(ctx context.Context, task engine.Task, get survey.Getter) (found survey.Findings, _ error) {
	if task.Program.Binary.Path == "" {
		found.AddGap("its program is not a Go binary, so it is not looked into")
		return found, nil
	}
	return dryrun.Survey(ctx, dryrun.Program{
		Binary: task.Program.Binary, Project: task.Ref.Component, Input: task.Input,
		Get: get, Masker: task.SecretValues,
	})
}
