package deploy

import (
	"context"

	"github.com/planton-mirror/planton-mirror/internal/runner/downloads"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/manifest"
	"github.com/planton-mirror/planton-mirror/internal/runner/proxy"
	"github.com/planton-mirror/planton-mirror/internal/runner/survey"
)

// InLock returns the name by which its lock knows the resource.
func (r *Resource) InLock() downloads.Resource {
	return downloads.ResourceOf(r.manifest, r.project.Pins.Path)
}

// redirect has what a task's program downloads come from the lock and the mirror, until stop is called.
func (r *Resource) redirect(task *engine.Task) (needs []engine.Need, stop func(hasFailed bool), err error) {
	if !task.Operation.ReachesResources() {
		return nil, func(bool) {}, nil
	}
	run := downloads.NewRun(r.project, r.InLock())
	if task.Operation.Creates() {
		if err := run.Warn(proxy.IsTrusted); err != nil {
			return nil, nil, err
		}
		needs = append(needs, run.Fetch)
	}
	task.ProxyEnv, err = run.Start()
	return needs, run.Stop, err
}

// Survey finds what the resource would download and run. It reads no state and no secret input, and reaches no cluster.
func (r *Resource) Survey(ctx context.Context, get survey.Getter) (survey.Findings, error) {
	tool := r.engine()
	program, err := tool.Program(ctx, r.ref, r.job.ModuleDir)
	if err != nil {
		return survey.Findings{}, err
	}
	defer program.Close()
	in, err := r.build(ctx, program.Binary, manifest.Recipe{Unknown: survey.Unknown})
	if err != nil {
		return survey.Findings{}, err
	}
	if err := r.checkTool(in); err != nil {
		return survey.Findings{}, err
	}
	return tool.Survey(ctx, r.taskOf(Turn{Options: r.job.Options}, in, program), get)
}
