package workspace

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/yamldoc"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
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

// InFull returns the stack with its project, which String may leave out.
func (s Stack) InFull(in backend.Backend) string {
	if s.Org == "" && in.IsSelfManaged() {
		s.Org = selfManagedOrg
	}
	return path.Join(s.Org, s.Project, s.Name)
}

var (
	plainWord = regexp.MustCompile(`^[a-z0-9][a-z0-9-]*$`)
	notPlain  = regexp.MustCompile(`[^a-z0-9-]+`)
)

// DerivedStack returns [ORG.]ENV.NAME, for a project that is named after the kind. Where the words would not fit or
// could be confused, it ends in a hash of them. Existing stacks depend on it, so it never changes.
func DerivedStack(org, env, name string) string {
	const longest, hashLength = 100, 12
	words := []string{cmp.Or(env, "default"), name}
	if org != "" {
		words = slices.Insert(words, 0, org)
	}
	joined := strings.Join(words, ".")
	isOdd := func(word string) bool { return !plainWord.MatchString(word) }
	if len(joined) <= longest && !slices.ContainsFunc(words, isOdd) {
		return joined
	}
	hash := verify.Bytes(fmt.Appendf(nil, "%+q", words)).Digest.Hex()[:hashLength]
	for i, word := range words {
		words[i] = notPlain.ReplaceAllString(strings.ToLower(word), "-")
	}
	readable := strings.TrimLeft(strings.Join(words, "."), "-.")
	return fmt.Sprintf("%.*s_%s", longest-hashLength-1, readable, hash)
}
