package workspace

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/yamldoc"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/backend"
)

// Stack is a validated stack name. Org is empty when Pulumi's default is meant.
type Stack struct{ Org, Project, Name string }

func (s Stack) String() string {
	if s.Org == "" {
		return s.Name
	}
	return s.Org + "/" + s.Project + "/" + s.Name
}

// selfManagedOrg is the only organisation that a self-managed backend has.
const selfManagedOrg = "organization"

var stackPart = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}$`)

// ParseStack takes ORG/PROJECT/STACK, ORG/STACK or STACK, as a stack in a backend.
func ParseStack(text, defaultProject string, in backend.Backend) (Stack, error) {
	parts := strings.Split(text, "/")
	if len(parts) > 3 || slices.ContainsFunc(parts, func(part string) bool { return !stackPart.MatchString(part) }) {
		const format = "%q is not a stack: write ORG/PROJECT/STACK, each with letters, digits and . _ -"
		return Stack{}, fault.Invalid(format, text)
	}
	s := Stack{Project: defaultProject, Name: parts[len(parts)-1]}
	if len(parts) > 1 {
		s.Org = parts[0]
	}
	if len(parts) > 2 {
		s.Project = parts[1]
	}
	if !stackPart.MatchString(s.Project) {
		return Stack{}, fault.Invalid("%q is not a project name: use letters, digits and . _ -", s.Project)
	}
	if in.IsSelfManaged() && s.Org != "" && s.Org != selfManagedOrg {
		const format = "the backend %s is self-managed, and has only the organisation %q: " +
			"change the stack from %s to %s"
		return Stack{}, fault.Invalid(format, in, selfManagedOrg, s, Stack{selfManagedOrg, s.Project, s.Name})
	}
	return s, nil
}

// ProjectName returns the name in a module's Pulumi.yaml. It is empty if there is none.
func ProjectName(moduleDir string) string {
	if moduleDir == "" {
		return ""
	}
	doc, err := yamldoc.ReadFile(filepath.Join(moduleDir, projectFile))
	if err != nil {
		return "" // whatever runs the project reports it
	}
	return doc.Get("name").Text
}
