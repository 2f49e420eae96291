// Package policy decides who may have which names.
package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/glob"
	"github.com/planton-mirror/planton-mirror/internal/config/serverconfig"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/derivation"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/mirror/internal/catalog"
)

// Policy joins the configuration with operators' decisions.
type Policy struct {
	Config  *serverconfig.Live
	Catalog *catalog.Catalog
}

// Operator is the caller for work that the mirror does on its own account.
var Operator = wire.Caller{Name: "mirror", Scope: wire.Admin}

// SourcesAt returns the sources in the configuration, then those that bundles brought, then the built-in ones.
func (p *Policy) SourcesAt(d *catalog.Decisions) source.Set {
	return source.NewSet(slices.Concat(p.Config.Now().Sources, d.Sources())...)
}

// Sources returns every defined and built-in source.
func (p *Policy) Sources() (source.Set, error) {
	d, err := p.Catalog.Decisions()
	if err != nil {
		return nil, err
	}
	return p.SourcesAt(d), nil
}

// reaches reports whether a caller's token covers a source.
func reaches(caller wire.Caller, src string) bool {
	return covers(caller.Sources, src)
}

// ErrOutOfReach is the refusal of a source that the caller's token does not cover.
var ErrOutOfReach = fmt.Errorf("out of reach: %w", artifact.ErrRefused)

func outOfReach(caller wire.Caller, src string) error {
	limits := strings.Join(caller.Sources, ", ")
	return fault.New(ErrOutOfReach, "%s is limited to %s, and may not use %s", caller.Name, limits, src)
}

// CheckSource refuses a source that the mirror may not use, or the caller in its own name.
func (p *Policy) CheckSource(caller wire.Caller, src string) (*catalog.Decisions, error) {
	d, err := p.Catalog.Decisions()
	if err != nil {
		return nil, err
	}
	if !reaches(caller, src) {
		return nil, outOfReach(caller, src)
	}
	if _, isDownload := download.KindOfSource(src); isDownload {
		return d, p.checkHost(d, src)
	}
	if !p.allows(d, src) {
		const format = "%s is not on the mirror's allow-list: an operator can add it with --allow %[1]s"
		return nil, fault.Refused(format, src)
	}
	return d, nil
}

// allows reports whether a source came in a bundle, is configured, or is on the allow-list.
func (p *Policy) allows(d *catalog.Decisions, src string) bool {
	return isImported(d, src) || p.configured(src) != nil || glob.Matches(p.Config.Now().Allow, src)
}

func isImported(d *catalog.Decisions, src string) bool {
	_, imported := d.Get(wire.Define, src)
	return imported
}

func (p *Policy) configured(src string) *source.Source {
	sources := p.Config.Now().Sources
	for i := range sources {
		if strings.EqualFold(sources[i].Name, src) {
			return &sources[i]
		}
	}
	return nil
}

// CheckName refuses a name before anything is known of its bytes.
func (p *Policy) CheckName(caller wire.Caller, name artifact.Name) error {
	return p.Check(caller, artifact.Record{Name: name})
}

// Check refuses a record that the caller may not read. Beyond its token's sources, it may read what anyone may.
func (p *Policy) Check(caller wire.Caller, r artifact.Record) error {
	if reaches(caller, r.Name.Source()) || p.Config.Now().RequireToken {
		return p.check(caller, r)
	}
	err := p.check(wire.Caller{Name: wire.Anonymous, Scope: wire.Read}, r)
	if errors.Is(err, fault.ErrUnauthenticated) {
		return outOfReach(caller, r.Name.Source())
	}
	return err
}

func (p *Policy) check(caller wire.Caller, r artifact.Record) error {
	d, err := p.CheckSource(caller, r.Name.Source())
	if err != nil {
		return err
	}
	if r.Private && caller.Name == wire.Anonymous && !p.opensPrivate(r.Name.Source()) {
		const format = "%s is private: set PLANTON_TOKEN, or have an operator set anonymous: true on the source"
		return fault.New(fault.ErrUnauthenticated, format, r.Name.Source())
	}
	if address, ok := download.AddressOf(r); ok && !isImported(d, r.Name.Source()) {
		if err := p.checkAllowed(address); err != nil {
			return fault.Refused("%w", err) // as for a source, and unlike a block, clients may keep their copies
		}
	}
	if err := p.checkRules(r.Name); err != nil {
		return err
	}
	if input, isDerived := derivation.InputOf(r); isDerived {
		if err := p.checkRules(input.Name); err != nil {
			return err
		}
	}
	return d.Blocked(r)
}

// opensPrivate reports whether the operator serves a source's private assets to anyone.
func (p *Policy) opensPrivate(name string) bool {
	src := p.configured(name)
	return src != nil && src.Anonymous
}

// checkRules applies the first of the configuration's rules that matches a name.
func (p *Policy) checkRules(name artifact.Name) error {
	for _, rule := range p.Config.Now().Rules {
		if !covers(rule.Source, name.Source()) || !covers(rule.Tag, name.Tag()) || !covers(rule.Asset, name.Asset()) {
			continue
		}
		if rule.Action == "deny" {
			return fault.New(fault.ErrDenied, "%s is denied by the rule %q", name, rule.Name)
		}
		return nil
	}
	return nil
}

// covers takes no patterns to mean everything.
func covers(patterns []string, s string) bool { return len(patterns) == 0 || glob.Matches(patterns, s) }

// ByDigest returns a record of this content that the caller may have. Content
// that belongs only to sources out of the caller's reach is absent, so that its
// existence stays hidden too.
func (p *Policy) ByDigest(caller wire.Caller, content artifact.Digest) (artifact.Record, error) {
	records, err := p.Catalog.Holding(content)
	if err != nil {
		return artifact.Record{}, err
	}
	var refusal error
	for _, r := range records {
		err := p.Check(caller, r)
		if err == nil {
			return r, nil
		}
		if !errors.Is(err, ErrOutOfReach) {
			refusal = err
		}
	}
	if refusal != nil {
		return artifact.Record{}, refusal
	}
	if !p.Catalog.Complete() {
		return artifact.Record{}, fault.Unavailable("the index is being rebuilt; try again, or ask by name")
	}
	return artifact.Record{}, fault.Absent("the mirror does not hold %s", content)
}
