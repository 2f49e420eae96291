package runner

import (
	"cmp"
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/httpget"
	"github.com/planton-mirror/planton-mirror/internal/base/yamldoc"
	"github.com/planton-mirror/planton-mirror/internal/runner/manifest"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// stack is a validated stack name. org is empty when Pulumi's default is meant.
type stack struct{ org, project, name string }

func (s stack) String() string {
	if s.org == "" {
		return s.name
	}
	return s.org + "/" + s.project + "/" + s.name
}

// selfManagedOrg is the only organisation that a self-managed backend has.
const selfManagedOrg = "organization"

var stackPart = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}$`)

func (d *deployment) steering() manifest.Steering {
	return d.manifest.Steering(d.ref.Source, d.contract.Steering)
}

// steer chooses the backend, the stack and the cluster, from the flags and the manifest.
func (d *deployment) steer(ctx context.Context) error {
	ambient, from, noBackend := d.Backend(ctx, d.job.ModuleDir)
	flag := project.BackendFlag(d.Settings())
	course, err := d.steering().Steer(manifest.Flags{
		Stack: d.job.Stack, KubeContext: d.job.KubeContext, BackendURL: flag, AmbientBackend: ambient,
	})
	if err != nil {
		return err
	}
	for _, notice := range course.Notices {
		d.Noticef("%s", notice)
	}
	d.kubeContext = course.KubeContext
	d.backend, err = ambient, noBackend
	if flag == "" && course.BackendURL != "" {
		// From wherever it is applied, a manifest means the same state.
		d.backend, err = project.AbsoluteBackend(course.BackendURL, d.manifest.Dir)
		from = "the manifest"
	}
	if err != nil {
		return err
	}
	d.env = []string{project.BackendEnv(d.backend, from)}
	return d.setStack(course.Stack)
}

// setStack takes ORG/PROJECT/STACK, ORG/STACK or STACK.
func (d *deployment) setStack(text string) error {
	if text == "" {
		key := contract.StackFQDN.In(cmp.Or(d.ref.Source.Domain, d.ref.Source.Generation().Domain))
		return fault.Invalid("name the stack with --stack ORG/PROJECT/STACK, or with %s in the manifest's %s", key, d.contract.Steering)
	}
	parts := strings.Split(text, "/")
	if len(parts) > 3 || slices.ContainsFunc(parts, func(part string) bool { return !stackPart.MatchString(part) }) {
		return fault.Invalid("%q is not a stack: write ORG/PROJECT/STACK, each with letters, digits and . _ -", text)
	}
	d.stack = stack{project: d.defaultProject(), name: parts[len(parts)-1]}
	if len(parts) > 1 {
		d.stack.org = parts[0]
	}
	if len(parts) > 2 {
		d.stack.project = parts[1]
	}
	if !stackPart.MatchString(d.stack.project) {
		return fault.Invalid("%q is not a project name: use letters, digits and . _ -", d.stack.project)
	}
	if project.SelfManaged(d.backend) && d.stack.org != "" && d.stack.org != selfManagedOrg {
		return fault.Invalid("the backend %s is self-managed, and has only the organisation %q: change the stack from %s to %s",
			httpget.Redact(d.backend), selfManagedOrg, d.stack, stack{selfManagedOrg, d.stack.project, d.stack.name})
	}
	return nil
}

// defaultProject names the project of a stack given by its name alone.
func (d *deployment) defaultProject() string {
	if d.job.ModuleDir != "" {
		if doc, err := yamldoc.ReadFile(filepath.Join(d.job.ModuleDir, projectFile)); err == nil && doc.Get("name").Text != "" {
			return doc.Get("name").Text
		}
	}
	return d.ref.Component
}
