package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// Flags are what the command line says of the things that a manifest can steer.
type Flags struct {
	Stack, KubeContext, BackendURL string
	// AmbientBackend is where state goes if neither a flag nor the manifest says.
	AmbientBackend string
}

// Course is where a deploy goes. A field is empty if nothing steers it.
type Course struct {
	Stack, KubeContext, BackendURL string
	// State is what the manifest says of a Terraform module's state.
	State State
	// Notices are for the user.
	Notices []string
}

func (c *Course) noticef(format string, args ...any) {
	c.Notices = append(c.Notices, fmt.Sprintf(format, args...))
}

// Steer weighs the manifest's steering keys against the flags, in upstream's precedence.
// A key in the place that the release ignores is an error, unless obeying it would change nothing.
func (s Steering) Steer(flags Flags) (Course, error) {
	if _, err := s.Tool(contract.PulumiTool); err != nil {
		return Course{}, err
	}
	var c Course
	if err := s.checkSpelling(&c); err != nil {
		return Course{}, err
	}
	if err := s.steerStack(&c, flags.Stack); err != nil {
		return c, err
	}
	kubeContext, err := s.steerValue(&c, contract.KubeContext, flags.KubeContext, "")
	if err != nil {
		return c, err
	}
	backend, err := s.steerValue(&c, contract.BackendURL, flags.BackendURL, flags.AmbientBackend)
	if err != nil {
		return c, err
	}
	c.KubeContext, c.BackendURL = kubeContext, backend
	s.noteDoubts(&c)
	return c, nil
}

func (s Steering) checkSpelling(c *Course) error {
	if len(s.misspelt) > 0 && s.place == contract.Annotations {
		return errors.Join(s.misspelt...)
	}
	for _, misspelt := range s.misspelt { // an older release's manifests have always deployed so
		c.Notices = append(c.Notices, misspelt.Error())
	}
	return nil
}

func (s Steering) noteDoubts(c *Course) {
	for _, e := range s.ignored.only(contract.Provisioner) {
		c.Notices = append(c.Notices, s.passedOver(e))
	}
	for _, e := range s.obeyed {
		if s.place == contract.Either && e.place == contract.Annotations {
			c.noticef("Obeying %s, although this release's own CLI may read only labels", e)
		}
	}
}

// steerValue returns the flag, or else the key's value. fallback is what applies when there is neither.
func (s Steering) steerValue(c *Course, key contract.Key, flag, fallback string) (string, error) {
	e, err := s.obeyed.get(key)
	if err != nil && flag == "" {
		return "", err
	}
	for _, stray := range s.ignored.only(key) {
		if flag == "" && stray.value != cmp.Or(e.value, fallback) {
			return "", s.misplaced(stray)
		}
		c.Notices = append(c.Notices, s.passedOver(stray))
	}
	return cmp.Or(flag, e.value), nil
}

var stackKeys = []contract.Key{contract.StackFQDN, contract.Organization, contract.Project, contract.StackName}

func (s Steering) steerStack(c *Course, flag string) error {
	named, by, err := s.obeyed.stack()
	if errors.Is(err, errPartialStack) && flag != "" {
		c.noticef("Using --stack, because %v", err)
	} else if err != nil {
		return err
	}
	strayStack, _, _ := s.ignored.stack()
	for _, stray := range s.ignored.only(stackKeys...) {
		if flag == "" && (strayStack != named || named == "") {
			return s.misplaced(stray)
		}
		c.Notices = append(c.Notices, s.passedOver(stray))
	}
	switch {
	case named == "" || flag == "" || flag == named || flag == path.Base(named):
		c.Stack = cmp.Or(named, flag)
		return nil
	case by.place == contract.Labels:
		// Upstream let the label win without a word.
		const format = "--stack says %s, but the manifest's label says %s: drop the flag, or change the label"
		return fault.Invalid(format, flag, named)
	case strings.Contains(flag, "/"):
		c.Stack = flag
	default:
		c.Stack = path.Dir(named) + "/" + flag
	}
	c.noticef("Using the stack %s from --stack, in place of the annotation's %s", c.Stack, named)
	return nil
}

var errPartialStack = errors.New("the manifest's stack keys do not name ORG/PROJECT/STACK")

// stack returns ORG/PROJECT/STACK if the entries name one, and one of those that do.
func (all entries) stack() (fqdn string, by entry, err error) {
	keys := stackKeys[1:]
	if len(all.only(contract.StackFQDN)) > 0 {
		keys = stackKeys[:1]
	}
	written := all.only(keys...)
	if len(written) == 0 {
		return "", by, nil
	}
	var values []string
	for _, key := range keys {
		e, err := all.get(key)
		if err != nil {
			return "", by, err
		}
		values = append(values, e.value)
	}
	fqdn = strings.Join(values, "/")
	if parts := strings.Split(fqdn, "/"); len(parts) != 3 || slices.Contains(parts, "") {
		return "", by, fault.Invalid("%w: they give %q", errPartialStack, fqdn)
	}
	return fqdn, written[0], nil
}

// Problems returns an error for each key that is misspelt, is written where the release
// does not look, or cannot be obeyed.
func (s Steering) Problems() []error {
	problems := slices.Clone(s.misspelt)
	for _, stray := range s.ignored {
		problems = append(problems, s.misplaced(stray))
	}
	obeyed := Steering{place: s.place, obeyed: s.obeyed}
	tool, err := obeyed.Tool("")
	if err == nil && tool.Engine() == contract.Terraform {
		return append(problems, s.stateProblems(tool)...)
	}
	if _, err := obeyed.Steer(Flags{}); errors.Is(err, fault.ErrInvalid) {
		problems = append(problems, err)
	}
	return problems
}

func (s Steering) misplaced(e entry) error {
	fix := "move it to metadata." + string(contract.Annotations)
	switch {
	case s.place != contract.Labels:
	case e.key == contract.BackendURL:
		fix = "remove it, and pass --backend-url"
	default:
		fix = "move it to metadata." + string(contract.Labels)
	}
	const format = "%s: this release ignores %s, so the deploy could go somewhere that you do not mean: %s"
	return fault.Invalid(format, e.at, e, fix)
}

func (s Steering) passedOver(e entry) string {
	return fmt.Sprintf("%s: this release ignores %s; a flag or another setting decides", e.at, e)
}
