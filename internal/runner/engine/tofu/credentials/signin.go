package credentials

import (
	"encoding/base64"
	"path/filepath"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/yamldoc"
	"github.com/planton-mirror/planton-mirror/internal/runner/machine"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
)

// No error here quotes a value: any of them may be a secret in the wrong field.

// value is a field that a configuration sets.
type value struct {
	field contract.CredentialField
	node  *yamldoc.Node
	// text is what to pass on, of a field that holds one value.
	text string
}

// read returns the way in which a configuration signs in, which may be none, and all that it sets.
func (b *builder) read(cloud contract.Cloud, c config) (contract.SignIn, []value, error) {
	way, err := chooseWay(cloud, c)
	if err != nil {
		return way, nil, err
	}
	var values []value
	// A way's roles are to be assumed before those that go with any way.
	for _, field := range slices.Concat(way.Fields, cloud.Fields) {
		if err := checkCompany(field, c); err != nil {
			return way, nil, err
		}
		node := c.take(field.Path)
		if node == nil {
			continue
		}
		text, err := b.textOf(field, node)
		if err != nil {
			return way, nil, err
		}
		values = append(values, value{field: field, node: node, text: text})
	}
	if left := c.left(); len(left) > 0 {
		return way, nil, errLeft(left, way)
	}
	if way.Name == "" && !cloud.Ambient {
		return way, nil, fault.Invalid("the provider configuration has no credentials: add them, " +
			"or leave it out to use this machine's")
	}
	return way, values, nil
}

func errLeft(paths []string, way contract.SignIn) error {
	beside := ""
	if way.Name != "" {
		beside = " when signing in by " + way.Name
	}
	return fault.Invalid("the provider configuration sets %.300s, which planton cannot pass to OpenTofu%s: "+
		"remove that, or upgrade planton", strings.Join(paths, ", "), beside)
}

func chooseWay(cloud contract.Cloud, c config) (contract.SignIn, error) {
	var all []string
	for _, way := range cloud.Ways {
		all = append(all, way.Name)
	}
	if cloud.Selector != "" && c.has(cloud.Selector) {
		i := slices.Index(all, c.take(cloud.Selector).Text)
		if i < 0 {
			const format = "the provider configuration's %s is none of %s"
			return contract.SignIn{}, fault.Invalid(format, cloud.Selector, strings.Join(all, ", "))
		}
		return cloud.Ways[i], nil
	}

	var chosen contract.SignIn
	var evidence string
	for _, way := range cloud.Ways {
		i := slices.IndexFunc(way.Fields, func(f contract.CredentialField) bool { return c.has(f.Path) })
		switch {
		case i < 0:
		case evidence == "":
			chosen, evidence = way, way.Fields[i].Path
		case evidence == way.Fields[i].Path:
			const format = "the provider configuration needs %s: one of %s"
			return chosen, fault.Invalid(format, cloud.Selector, strings.Join(all, ", "))
		default:
			return chosen, errBoth(evidence, way.Fields[i].Path)
		}
	}
	return chosen, nil
}

func errBoth(one, other string) error {
	return fault.Invalid("the provider configuration sets both %s and %s, which are two ways to sign in: keep one",
		one, other)
}

// checkCompany refuses a part of a credential, which a provider would complete or replace with the machine's.
func checkCompany(field contract.CredentialField, c config) error {
	switch isGiven := c.has(field.Path); {
	case !isGiven && field.Required:
		return fault.Invalid("the provider configuration lacks %s: add it", field.Path)
	case isGiven && field.Needs != "" && !c.has(field.Needs):
		return fault.Invalid("the provider configuration has %s without %s: set both", field.Path, field.Needs)
	case isGiven && field.Excludes != "" && c.has(field.Excludes):
		return errBoth(field.Path, field.Excludes)
	}
	return nil
}

func kindOf(form contract.Form) yamldoc.Kind {
	switch form {
	case contract.Mapping, contract.Block:
		return yamldoc.Map
	case contract.Blocks:
		return yamldoc.List
	default:
		return yamldoc.Scalar
	}
}

func (b *builder) textOf(field contract.CredentialField, node *yamldoc.Node) (string, error) {
	if want := kindOf(field.Form); node.Kind != want {
		return "", fault.Invalid("the provider configuration's %s: expected %s, found %s", field.Path, want, node.Kind)
	}
	text := node.Text
	starts := func(prefix string) bool { return strings.HasPrefix(text, prefix) }
	if len(field.Prefixes) > 0 && !slices.ContainsFunc(field.Prefixes, starts) {
		const format = "the provider configuration's %s must start with %s: check it, and the mode"
		return "", fault.Invalid(format, field.Path, strings.Join(field.Prefixes, " or "))
	}
	if field.Secret {
		b.secrets = append(b.secrets, text)
	}

	switch {
	case field.Form == contract.Base64:
		decoded, err := base64.StdEncoding.DecodeString(strings.TrimSpace(text))
		if err != nil || len(decoded) == 0 {
			return "", fault.Invalid("the provider configuration's %s is not base64: encode it", field.Path)
		}
		b.secrets = append(b.secrets, string(decoded))
		return string(decoded), nil
	case field.Form == contract.InFile:
		return b.secretFile("planton-"+field.Path, []byte(text))
	case field.Form == contract.FileName && machine.Exists(text): // if not, it may start with ~, or be the content
		return filepath.Abs(text)
	}
	return text, nil
}
