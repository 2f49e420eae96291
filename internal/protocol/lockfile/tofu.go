package lockfile

import (
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

// TofuCLI is the name of OpenTofu's entry.
const TofuCLI = "tofu"

// HasTofu reports whether the lock pins anything for Terraform's modules.
func (l *Lock) HasTofu() bool {
	return len(l.Modules)+len(l.Descriptors)+len(l.Providers)+len(l.Tofu) > 0
}

// Programs returns the entries of an engine's programs.
func (l *Lock) Programs(engine contract.Engine) []Entry {
	if engine == contract.Terraform {
		return l.Modules
	}
	return l.Components
}

// Program returns the entry of a kind's program for an engine.
func (l *Lock) Program(engine contract.Engine, source, kind string) (Entry, bool) {
	return find(l.Programs(engine), source, kind)
}

// Descriptor returns the entry of a kind's descriptors.
func (l *Lock) Descriptor(source, kind string) (Entry, bool) {
	return find(l.Descriptors, source, kind)
}

// Provider returns the entry of one version of a provider.
func (l *Lock) Provider(provider tofudist.Provider, version string) (Entry, bool) {
	return l.provider(provider.String(), version)
}

func (l *Lock) provider(address, version string) (Entry, bool) {
	for _, e := range l.Providers {
		if e.Name == address && e.Tag == version {
			return e, true
		}
	}
	return Entry{}, false
}

// Needed returns the version of a provider that a module's entry needs.
func (e Entry) Needed(provider tofudist.Provider) (version string, ok bool) {
	for _, need := range e.Needs {
		if need.Kind == KindProvider && need.Name == provider.String() {
			return need.Tag, true
		}
	}
	return "", false
}
