package policy

import (
	"slices"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// CheckScope refuses a caller who lacks a scope. Only reading can be open to anyone.
func (p *Policy) CheckScope(caller wire.Caller, needed wire.Scope) error {
	needsToken := p.Config.Now().RequireToken || needed != wire.Read
	if needsToken && caller.Name == wire.Anonymous {
		const format = "this needs a valid token with the %s scope: set PLANTON_TOKEN"
		return fault.New(fault.ErrUnauthenticated, format, needed)
	}
	if !caller.Scope.Allows(needed) {
		return fault.Refused("%s has the %s scope, and this needs %s", caller.Name, caller.Scope, needed)
	}
	return nil
}

// SourcesFor returns the sources that a caller may know of.
func (p *Policy) SourcesFor(caller wire.Caller) (source.Set, error) {
	sources, err := p.Sources()
	if err != nil {
		return nil, err
	}
	if !p.Config.Now().RequireToken {
		return sources, nil // anyone sees them all
	}
	return slices.DeleteFunc(sources, func(s source.Source) bool { return !reaches(caller, s.Name) }), nil
}
