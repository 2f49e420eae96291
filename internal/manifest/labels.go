package manifest

import (
	"errors"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/fault"
	"github.com/planton-mirror/planton-mirror/internal/source"
)

// Labels reads the labels by which a manifest steers its own deploy.
type Labels struct {
	values  map[string]string
	domains []string
}

// Labels returns the manifest's labels, in the domain of its source and in those of the built-in ones.
func (m *Manifest) Labels(src source.Source) Labels {
	l := Labels{values: map[string]string{}}
	for _, f := range m.target.Get("metadata").Get("labels").Fields {
		l.values[f.Key] = strings.TrimSpace(f.Value.Text)
	}
	for _, s := range source.NewSet(src) {
		l.domains = append(l.domains, s.Domain)
	}
	return l
}

// get returns the value of PREFIX DOMAIN/NAME. Domains that disagree are an error, not a guess.
func (l Labels) get(prefix, name string) (value string, err error) {
	var from string
	for _, domain := range l.domains {
		key := prefix + domain + "/" + name
		if found := l.values[key]; found != "" && value != "" && found != value {
			return "", fault.Invalid("the labels %s (%s) and %s (%s) disagree: remove one", from, value, key, found)
		} else if found != "" {
			value, from = found, key
		}
	}
	return value, nil
}

// CheckProvisioner refuses a manifest that is meant for another tool.
func (l Labels) CheckProvisioner() error {
	value, err := l.get("", "provisioner")
	switch strings.ToLower(value) {
	case "", "pulumi":
		return err
	case "tofu", "terraform":
		return fault.Refused("the manifest's provisioner label says %s, and planton runs only Pulumi: deploy it with upstream's CLI", value)
	}
	return fault.Invalid("the provisioner label %q is not pulumi, tofu or terraform", value)
}

// KubeContext returns the Kubernetes context, if a label names one.
func (l Labels) KubeContext() (string, error) { return l.get("kubernetes.", "context") }

// Stack returns ORG/PROJECT/STACK if the labels name one. Labels that name only
// a part give an [ErrPartialStack].
func (l Labels) Stack() (string, error) {
	fqdn, err := l.get("pulumi.", "stack.fqdn")
	if err != nil {
		return "", err
	}
	parts := strings.Split(fqdn, "/")
	if fqdn == "" {
		parts = nil
		for _, name := range []string{"organization", "project", "stack.name"} {
			part, err := l.get("pulumi.", name)
			if err != nil {
				return "", err
			}
			parts = append(parts, part)
		}
	}
	if fqdn = strings.Join(parts, "/"); fqdn == "//" {
		return "", nil
	} else if len(parts) != 3 || slices.Contains(parts, "") {
		return "", fault.Invalid("%w: they give %q", ErrPartialStack, fqdn)
	}
	return fqdn, nil
}

// ErrPartialStack means that the stack labels are there but unusable.
var ErrPartialStack = errors.New("the manifest's stack labels do not name ORG/PROJECT/STACK")
