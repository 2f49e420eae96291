package deploy

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/cache"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/manifest"
	"github.com/planton-mirror/planton-mirror/internal/runner/releases"
	"github.com/planton-mirror/planton-mirror/internal/runner/report"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/testkit/generation"
	"github.com/planton-mirror/planton-mirror/internal/test/testproject"
	"github.com/planton-mirror/planton-mirror/internal/upstream/schema"
)

// fakeEngine notes the calls that it gets, and fails one of them.
type fakeEngine struct {
	engine.Engine
	engine.Execution
	program engine.Program
	failing string
	calls   []string
}

var errPlayed = errors.New("played")

func (f *fakeEngine) call(name string) error {
	f.calls = append(f.calls, name)
	if name == f.failing {
		return errPlayed
	}
	return nil
}

func (f *fakeEngine) Program(context.Context, releases.Ref, string) (engine.Program, error) {
	f.program.Close = func() { _ = f.call("release") }
	return f.program, f.call("program")
}

func (f *fakeEngine) Begin(context.Context, engine.Task) (engine.Execution, error) {
	return f, f.call("begin")
}

func (f *fakeEngine) Needs() []engine.Need {
	return []engine.Need{func(context.Context) error { return f.call("fetch") }}
}

func (f *fakeEngine) UsesProgram(op engine.Operation) bool { return op.ReachesResources() }
func (f *fakeEngine) PrintsOutputs() bool                  { return true }

func (f *fakeEngine) Prepare(context.Context) error { return f.call("prepare") }
func (f *fakeEngine) Run(context.Context) error     { return f.call("run") }
func (f *fakeEngine) Close()                        { _ = f.call("close") }

func (f *fakeEngine) Outputs(context.Context, bool) (engine.OutputValues, error) {
	values := engine.OutputValues{"url": json.RawMessage(`"a&b"`), "key": json.RawMessage(`"hunter2"`)}
	return values, f.call("outputs")
}

// perform is what [Resource.Perform] does once it has its task.
func perform(ctx context.Context, tool engine.Engine, task engine.Task, reporter report.Reporter) error {
	execution, err := open(ctx, tool, task)
	if err != nil {
		return err
	}
	defer execution.Close()
	return run(ctx, execution, task, reporter)
}

func TestAFailureEndsTheDeployAndClosesWhatWasOpened(t *testing.T) {
	for failing, want := range map[string]string{
		"begin":   "begin",
		"fetch":   "begin fetch close",
		"prepare": "begin fetch prepare close",
		"run":     "begin fetch prepare run close",
	} {
		tool := &fakeEngine{failing: failing}
		tk.Is(t, perform(t.Context(), tool, engine.Task{Operation: engine.Apply}, report.Reporter{}), errPlayed)
		tk.Equal(t, "the calls", strings.Join(tool.calls, " "), want)
	}
}

// withHiddenKey performs an operation on a kind whose output "key" is sensitive, and returns what planton printed.
func withHiddenKey(t *testing.T, tool *fakeEngine, op engine.Operation, args ...string) (string, error) {
	var out strings.Builder
	task := engine.Task{
		Operation: op, HiddenOutputs: schema.SensitiveOutputs{"key"}, Options: engine.Options{Args: args, Stdout: &out},
	}
	err := perform(t.Context(), tool, task, report.Reporter{OnNotice: func(text string) { out.WriteString(text) }})
	return out.String(), err
}

const maskedTable = "Outputs (2):\n    key  [secret]\n    url  a&b\n"

func TestSensitiveOutputsArePrintedMasked(t *testing.T) {
	for args, want := range map[string]string{
		"":       maskedTable,
		"--json": "{\n  \"key\": \"[secret]\",\n  \"url\": \"a&b\"\n}\n",
		"url":    "a&b\n",
		"key -j": "\"[secret]\"\n",
	} {
		tool := &fakeEngine{}
		tk.Equal(t, "outputs "+args, tk.Must(withHiddenKey(t, tool, engine.Outputs, strings.Fields(args)...)), want)
		tk.Equal(t, "the tool was run", slices.Contains(tool.calls, "run"), false)
	}
}

func TestWhatMaskedOutputsCannotDo(t *testing.T) {
	_, err := withHiddenKey(t, &fakeEngine{}, engine.Outputs, "--shell")
	tk.Is(t, err, fault.ErrInvalid, "--show-secrets")
	_, err = withHiddenKey(t, &fakeEngine{}, engine.Outputs, "host")
	tk.Is(t, err, artifact.ErrAbsent, "it has key, url")
}

func TestAnApplyEndsWithItsOutputs(t *testing.T) {
	tk.Equal(t, "for people", tk.Must(withHiddenKey(t, &fakeEngine{}, engine.Apply)), maskedTable)
	tk.Equal(t, "as JSON", tk.Must(withHiddenKey(t, &fakeEngine{}, engine.Apply, "--json")), "")
}

func TestAnApplyHasSucceededEvenIfItsOutputsCannotBeRead(t *testing.T) {
	printed, err := withHiddenKey(t, &fakeEngine{failing: "outputs"}, engine.Apply)
	tk.OK(t, err)
	tk.Equal(t, "what is said", printed, "The outputs cannot be shown: played")
}

const site = `apiVersion: example.planton.dev/v1alpha1
kind: LocalSite
metadata: {name: a}
spec: {directory: relative}
`

// taskFor reads a manifest that breaks a rule, for an engine whose program holds today's schema.
func taskFor(t *testing.T, op engine.Operation, set ...string) (engine.Task, *fakeEngine, error) {
	p := testproject.New(t).Unlocked("module-version", "v0.6.30")
	program := generation.Current.Embed(fakehub.GoProgram("example.com/a"))
	tool := &fakeEngine{program: engine.Program{Binary: cache.File{Path: tk.WriteFile(t, "program", program)}}}
	job := Job{Manifest: manifest.Input{Manifest: tk.WriteFile(t, "site.yaml", site), Set: set}}
	task, _, err := tk.Must(OpenOne(t.Context(), p, job)).task(t.Context(), tool, Turn{Operation: op})
	return task, tool, err
}

func TestRulesAreCheckedOnTheWayUpOnly(t *testing.T) {
	_, tool, err := taskFor(t, engine.Apply)
	tk.Is(t, err, fault.ErrInvalid, "must be an absolute path")
	tk.Equal(t, "the calls", strings.Join(tool.calls, " "), "program release")

	task, _, err := taskFor(t, engine.Destroy)
	tk.OK(t, err)
	tk.Contains(t, string(task.Input), `"relative"`, `"Hello from planton"`)
}

func TestSetReachesTheSteeringKeys(t *testing.T) {
	for _, op := range []engine.Operation{engine.Destroy, engine.Cancel} {
		task, _, err := taskFor(t, op, `metadata.annotations["pulumi.planton.dev/stack.fqdn"]=a/b/c`)
		tk.OK(t, err)
		tk.Equal(t, "the stack", tk.Must(task.Steering.Steer(manifest.Flags{})).Stack, "a/b/c")
	}
}

func TestAnOperationOnStateAloneAsksTheEngineForNoProgram(t *testing.T) {
	_, tool, err := taskFor(t, engine.Remove)
	tk.OK(t, err)
	tk.Equal(t, "the calls", strings.Join(tool.calls, " "), "")
}

func TestNoProgramIsGivenAReferenceWithNoValue(t *testing.T) {
	const reference = "spec.owner.valueFrom.name=other"
	_, _, err := taskFor(t, engine.Apply, "spec.directory=/d", reference)
	tk.Is(t, err, fault.ErrInvalid, "spec.owner.valueFrom: nothing resolves")

	task, _, err := taskFor(t, engine.Destroy, reference)
	tk.OK(t, err)
	tk.Is(t, task.Missing, fault.ErrInvalid, "spec.owner.valueFrom: nothing resolves")
}
