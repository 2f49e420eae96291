package clientconfig

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/spelling"
	"github.com/planton-mirror/planton-mirror/internal/base/yamldoc"
	"github.com/planton-mirror/planton-mirror/internal/config/setting"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// A repository's file comes with a pull request. So it may choose among what the
// machine already trusts, and may name no host, no credential and no publisher of code.

// RepoKeys are the settings that a repository's file may hold.
var RepoKeys = []string{
	"module-version", "pulumi-version", "tofu-version", "plugins",
	"backend-url", "backend-type", "backend-bucket", "backend-region",
}

var (
	// release leaves out branches and commits. A build from source would take those, and on GitHub a fork's too.
	release = regexp.MustCompile(`^(v\d+|\d+\.\d+)(\.\d+)*([-+][\w.+-]+)?$`)
	// Both of these become part of a host's name.
	bucketName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]*$`)
	plainName  = regexp.MustCompile(`^[A-Za-z0-9][\w-]*$`)
)

// readRepoFile returns what a repository's file says, or all that is wrong with it.
func (s *Config) readRepoFile(path string) (Values, error) {
	doc, err := yamldoc.ReadFile(path)
	if err != nil {
		return Values{}, err
	}
	if err := s.checkRepoKeys(doc); err != nil {
		const format = "%w\nA repository's %s may set only %s. --ignore-repo-file leaves it unread"
		return Values{}, fault.Invalid(format, err, fileName, strings.Join(RepoKeys, ", "))
	}
	var said Values
	if err := yamldoc.Decode(doc, &said); err != nil {
		return Values{}, err
	}
	var problems yamldoc.Problems
	for _, f := range doc.Fields {
		key := RepoKeys[slices.IndexFunc(RepoKeys, sameAs(f.Key))]
		if err := s.checkRepoValue(key, f.Value.Text); err != nil {
			problems.Add(f.Position, key, "%v", err)
		}
		if key == "plugins" {
			s.checkRepoRules(&problems, f, said.Plugins)
		}
	}
	return said, problems.Err()
}

func sameAs(word string) func(string) bool {
	return func(other string) bool { return spelling.Same(word, other) }
}

func (s *Config) checkRepoKeys(doc *yamldoc.Node) error {
	var problems yamldoc.Problems
	all := setting.Describe[Values]()
	for _, f := range doc.Fields {
		if slices.ContainsFunc(RepoKeys, sameAs(f.Key)) {
			continue
		}
		i := slices.IndexFunc(all, func(each setting.Setting) bool { return spelling.Same(f.Key, each.Key) })
		if i < 0 {
			problems.Add(f.Position, "", "unknown key %q%s", f.Key, spelling.Suggest(f.Key, RepoKeys))
			continue
		}
		problems.Add(f.Position, "", "%s cannot be set in a repository: set it %s", all[i].Key, s.whereToSet(all[i]))
	}
	return problems.Err()
}

func (s *Config) whereToSet(each setting.Setting) string {
	switch {
	case each.Key == "home":
		return "with --home or " + EnvName(each.Key)
	case each.Fields != nil:
		return "in " + s.homeFile()
	case each.Secret:
		return fmt.Sprintf("with %s, or in %s", EnvName(each.Key), s.homeFile())
	}
	return fmt.Sprintf("with --%s or %s, or in %s", each.Key, EnvName(each.Key), s.homeFile())
}

func (s *Config) checkRepoValue(key, value string) error {
	switch {
	case value == "":
	case key == "module-version" && value != "latest" && !release.MatchString(value):
		return fmt.Errorf("%q is not latest or a release such as v1.2.3: "+
			"name any other tag, a branch or a commit with --%s or %s", value, key, EnvName(key))
	case (key == "pulumi-version" || key == "tofu-version") && !release.MatchString(value):
		return fmt.Errorf("%q is not a version such as v1.2.3", value)
	case key == "backend-url":
		return s.checkRepoBackend(value)
	case key == "backend-bucket" && !bucketName.MatchString(value):
		return fmt.Errorf("%q is not a bucket's name: write letters, digits, dots and dashes", value)
	case key == "backend-region" && !plainName.MatchString(value):
		return fmt.Errorf("%q is not a region such as eu-west-1", value)
	}
	return nil
}

// checkRepoRules lets a rule name only a server that one of the home's rules does.
func (s *Config) checkRepoRules(problems *yamldoc.Problems, f yamldoc.Field, rules []source.Rule) {
	for i, rule := range rules {
		at, path := f.Position, fmt.Sprintf("plugins[%d]", i)
		if i < len(f.Value.Items) {
			at = f.Value.Items[i].Position
		}
		if rule.Module == "" {
			problems.Add(at, path, "a plugin rule needs a module")
		}
		isKnown := slices.ContainsFunc(s.Plugins, func(own source.Rule) bool { return own.Server == rule.Server })
		if rule.Server != "" && !isKnown {
			problems.Add(at, path, "a repository cannot name a plugin's server, since its code runs with your "+
				"credentials: put this rule in %s, or in the mirror's definition of the source", s.homeFile())
		}
	}
}
