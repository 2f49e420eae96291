package tfmodule

import (
	"maps"
	"slices"
	"strings"

	"github.com/apparentlymart/go-versions/versions/constraints"
	"github.com/hashicorp/hcl/v2"

	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

// builtIn is the provider of terraform_data and terraform_remote_state, which is part of the tool.
var builtIn = tofudist.Provider{Host: "terraform.io", Namespace: "builtin", Type: "terraform"}

// needs holds all the constraints on each provider.
type needs map[tofudist.Provider]constraints.IntersectionSpec

// add notes a provider, with the constraint in version unless that is nil.
func (n needs) add(provider tofudist.Provider, version hcl.Expression) error {
	if provider == builtIn {
		return nil
	}
	var terms constraints.IntersectionSpec
	if version != nil {
		text, err := textOf(version, "version")
		if err != nil {
			return err
		}
		terms, err = parseConstraint(text)
		if err != nil {
			return invalidAt(version.Range(), "%w", err)
		}
	}
	n[provider] = append(n[provider], terms...)
	return nil
}

func (n needs) requirements(locked lock, defaultHost string) []Requirement {
	var all []Requirement
	for provider, terms := range n {
		entry := locked.entryFor(provider, defaultHost)
		all = append(all, Requirement{
			Provider:   provider,
			Constraint: formatConstraint(terms),
			Locked:     entry.version,
			Hashes:     entry.hashes,
		})
	}
	slices.SortFunc(all, func(a, b Requirement) int {
		return strings.Compare(a.Provider.String(), b.Provider.String())
	})
	return all
}

// addProviders notes each provider that a folder declares, configures or uses.
func (r *reader) addProviders(f *folder) error {
	byName := map[string]tofudist.Provider{}
	for _, name := range slices.Sorted(maps.Keys(f.declared)) {
		provider, err := r.addDeclared(name, f.declared[name])
		if err != nil {
			return err
		}
		byName[name] = provider
	}
	for _, b := range f.blocksOf("provider", "resource", "data", "ephemeral") {
		name := b.providerName()
		provider, isDeclared := byName[name]
		if !isDeclared {
			var err error
			provider, err = r.implied(name, b.where)
			if err != nil {
				return err
			}
		}
		if err := r.addUse(f, b, provider); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) addUse(f *folder, b *block, provider tofudist.Provider) error {
	if b.kind != "provider" {
		return r.needs.add(provider, nil)
	}
	config, err := newProviderConfig(f.dir, b, provider)
	if err != nil {
		return err
	}
	r.module.Configs = append(r.module.Configs, config)
	version, hasVersion := b.arguments["version"]
	if !hasVersion {
		return r.needs.add(provider, nil)
	}
	return r.needs.add(provider, version.Expr)
}

// addDeclared notes an entry of required_providers, which is an object or, in old modules, just a constraint.
func (r *reader) addDeclared(name string, entry hcl.Expression) (tofudist.Provider, error) {
	var source, version hcl.Expression
	pairs, notObject := hcl.ExprMap(entry)
	if notObject.HasErrors() {
		version = entry
	}
	for _, pair := range pairs {
		key, _ := literalText(pair.Key)
		switch key {
		case "source":
			source = pair.Value
		case "version":
			version = pair.Value
		}
	}
	provider, err := r.declared(name, source, entry.Range())
	if err != nil {
		return provider, err
	}
	return provider, r.needs.add(provider, version)
}

func (r *reader) declared(name string, source hcl.Expression, where hcl.Range) (tofudist.Provider, error) {
	if source == nil {
		return r.implied(name, where)
	}
	address, err := textOf(source, "source")
	if err != nil {
		return tofudist.Provider{}, err
	}
	return parseProviderAt(source.Range(), address, r.defaultHost)
}

// implied returns the provider that a local name means when nothing gives its source.
func (r *reader) implied(name string, where hcl.Range) (tofudist.Provider, error) {
	if name == builtIn.Type {
		return builtIn, nil
	}
	return parseProviderAt(where, "hashicorp/"+name, r.defaultHost)
}

func parseProviderAt(where hcl.Range, address, defaultHost string) (tofudist.Provider, error) {
	provider, err := tofudist.ParseProvider(address, defaultHost)
	if err != nil {
		return provider, invalidAt(where, "%w", err)
	}
	return provider, nil
}

// providerName returns the local name of a block's provider.
func (b *block) providerName() string {
	if b.kind == "provider" {
		return b.name()
	}
	chosen, isChosen := b.arguments["provider"]
	if isChosen {
		return firstWord(chosen.Expr)
	}
	name, _, _ := strings.Cut(b.labels[0], "_")
	return name
}
