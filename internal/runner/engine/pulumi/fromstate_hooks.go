package pulumi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
)

// Only a program can run a delete hook. Without one, older versions of Pulumi skip it in silence.
// Newer ones refuse to destroy a stack whose state records any, and have no flag to skip them.

// skipDeleteHooks takes them out of the state, if the user has said so. export is what resources was read from.
func (o orphan) skipDeleteHooks(ctx context.Context, export json.RawMessage, resources savedResources) error {
	hook, urn := resources.firstDeleteHook()
	if hook == "" {
		return nil
	}
	if !o.task.Force {
		return fault.Refused("%s has the delete hook %s, which only its program can run: %s. "+
			"Or pass --force, to take the hooks out of the state and skip them", urn, hook, engine.RestoreManifest)
	}
	if slices.Contains(o.task.Args, "--preview-only") {
		return fault.Invalid("--force would take the delete hooks out of the state, which a preview may not change")
	}
	edited, err := withoutHooks(export)
	if err != nil {
		return err
	}
	cmd := o.command("stack", "import", "--stack", o.to.stack.String())
	cmd.Stdin = bytes.NewReader(edited)
	if printed, err := capture(ctx, cmd); err != nil {
		return fmt.Errorf("take the delete hooks out of the state: %w", o.cannotOpen(printed, err))
	}
	o.engine.report.Noticef("Took the hooks out of the state, such as %s. An apply would put them back", hook)
	return nil
}

// firstDeleteHook returns one, and the resource that has it. They are empty if there is none.
func (all savedResources) firstDeleteHook() (hook, urn string) {
	for _, r := range all {
		if hooks := slices.Concat(r.ResourceHooks.BeforeDelete, r.ResourceHooks.AfterDelete); len(hooks) > 0 {
			return hooks[0], r.URN
		}
	}
	return "", ""
}

// withoutHooks keeps every other value of an export as it is.
func withoutHooks(export json.RawMessage) (_ []byte, err error) {
	var top, deployment map[string]json.RawMessage
	var resources []map[string]json.RawMessage
	if json.Unmarshal(export, &top) != nil || json.Unmarshal(top["deployment"], &deployment) != nil ||
		json.Unmarshal(deployment["resources"], &resources) != nil {
		return nil, errors.New("'pulumi stack export' did not print a deployment") // the cause may quote a secret
	}
	for _, resource := range resources {
		delete(resource, "resourceHooks")
	}
	deployment["resources"], err = json.Marshal(resources)
	if err != nil {
		return nil, err
	}
	top["deployment"], err = json.Marshal(deployment)
	if err != nil {
		return nil, err
	}
	return json.Marshal(top)
}
