package tofu

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/runner/child"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// The manifest and the module said where the resources are, and a state does not.
// In any other place tofu would find none of them, forget them all, and report success.

// checkPlainProviders refuses a state whose resources went through provider blocks that cannot be made again.
func (o *orphan) checkPlainProviders() error {
	for _, each := range o.state.deployed() {
		if r := each.resource; !r.hasPlainProvider() {
			return fault.Refused("%s.%s was deployed through %s, whose settings only the module has: %s",
				r.Type, r.Name, r.Provider, engine.RestoreManifest)
		}
	}
	return nil
}

// takeRegion stands in for the manifest's spec.region, which beats the environment's.
func (o *orphan) takeRegion() (err error) {
	regions := map[string]bool{}
	for _, each := range o.state.deployed() {
		if region := each.region(); region != "" && path.Base(each.resource.source()) == "aws" {
			regions[region] = true
		}
	}
	names := slices.Sorted(maps.Keys(regions))
	if len(names) > 1 && !o.task.Force {
		return fault.Refused("the state has resources in %s, and does not say which region the manifest named: %s. "+
			"Or set AWS_REGION to it, and pass --force", strings.Join(names, " and "), engine.RestoreManifest)
	}
	if len(names) != 1 {
		return nil
	}
	o.engine.report.Noticef("Using the AWS region %s, which the state names", names[0])
	o.task.Ref.APIVersion = contract.CloudAWS // as its group, which says whose region that is
	type object[T any] = map[string]T
	o.task.Input, err = json.Marshal(object[object[object[string]]]{"target": {"spec": {"region": names[0]}}})
	return err
}

// checkClusterIsNamed takes the current context only if this machine applied the state there.
func (o *orphan) checkClusterIsNamed() error {
	if !o.credentials.IsCurrent || o.workspace.Cluster() != "" || len(o.state.deployed()) == 0 {
		return nil
	}
	return fault.Refused("the state does not say which Kubernetes cluster it is in, and the manifest may have named "+
		"another than the current context's, at %s: name it with --kube-context", httpget.Redact(o.credentials.Cluster))
}

// checkResourcesAreFound refuses to go on if a provider finds not one of its resources.
func (o *orphan) checkResourcesAreFound(ctx context.Context) error {
	if o.task.Force || len(o.state.deployed()) == 0 {
		return nil
	}
	plan := o.command([]string{"plan", "-refresh-only", "-json", "-input=false", "-lock=false"})
	plan.Env = append(plan.Env, "TF_CLI_ARGS=", "TF_CLI_ARGS_plan=") // the user's flags could hide what is missing
	var printed, complaints bytes.Buffer
	plan.Stdout = &printed
	plan.Stderr = &complaints
	err := child.Supervise(ctx, string(o.cli.Tool), plan)
	report := readDrift(printed.Bytes())
	if err != nil {
		return o.showFailure(&failure{err: err, complaint: append(complaints.Bytes(), report.complaints...)})
	}
	if source, ok := o.state.providerWithNone(report.gone); ok {
		return fault.Refused("%s finds none of its resources, so they may be in another cluster, account or region, "+
			"where a destroy would leave them: check the context and the credentials. "+
			"If they really are gone, pass --force", source)
	}
	return nil
}

// drift is what a plan that only refreshes has said.
type drift struct {
	// gone counts the instances that no longer exist, by their type.
	gone       map[string]int
	complaints string
}

func readDrift(printed []byte) drift {
	found := drift{gone: map[string]int{}}
	for line := range bytes.Lines(printed) {
		var message struct {
			Type       string
			Diagnostic struct{ Severity, Summary, Detail string }
			Change     struct {
				Action   string
				Resource struct {
					Type string `json:"resource_type"`
				}
			}
		}
		_ = json.Unmarshal(line, &message) // any other line says nothing of this
		if message.Type == "resource_drift" && message.Change.Action == "delete" {
			found.gone[message.Change.Resource.Type]++
		}
		if d := message.Diagnostic; d.Severity == "error" {
			found.complaints += strings.TrimSpace("Error: "+d.Summary+"\n"+d.Detail) + "\n"
		}
	}
	return found
}

// providerWithNone returns a provider, all of whose instances are among those that are gone.
func (s savedState) providerWithNone(gone map[string]int) (source string, ok bool) {
	gone = maps.Clone(gone)
	hasAny := map[string]bool{}
	for _, each := range s.deployed() {
		r := each.resource
		gone[r.Type]--
		hasAny[r.source()] = hasAny[r.source()] || gone[r.Type] < 0
	}
	for _, source := range slices.Sorted(maps.Keys(hasAny)) {
		if !hasAny[source] {
			return source, true
		}
	}
	return "", false
}
