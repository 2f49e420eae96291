package tofu

import (
	"context"

	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu/evaluate"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu/variables"
	"github.com/planton-mirror/planton-mirror/internal/runner/survey"
)

// Survey implements [engine.Engine]. A module is evaluated and not run, so it needs no file.
func (e *Engine) Survey(_ context.Context, task engine.Task, _ survey.Getter) (survey.Findings, error) {
	program := task.Program
	program.Dir = task.ModuleDir
	module, err := e.modules.Read(program, task.Ref.Tool)
	if err != nil {
		return survey.Findings{}, err
	}
	built, err := variables.Build(variables.Input{
		Schema: task.Schema, Contract: task.Contract, Target: task.Target, Module: module.Declared,
	})
	if err != nil {
		return survey.Findings{}, err
	}
	return evaluate.Survey(module, built.JSON)
}
