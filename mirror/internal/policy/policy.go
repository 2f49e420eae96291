// Package policy decides who may have which names.
package policy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/glob"
	"github.com/planton-mirror/planton-mirror/internal/config/serverconfig"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
	"github.com/planton-mirror/planton-mirror/mirror/internal/catalog"
)

// Policy joins the configuration with operators' decisions.
type Policy struct {
	Config  *serverconfig.Config
	Catalog *catalog.Catalog
}

// Operator is the caller for work that the mirror does on its own account.
var Operator = wire.Caller{Name: "mirror", Scope: wire.Admin}

// SourcesAt returns the sources in the configuration, then those that bundles brought, then the built-in ones.
func (p *Policy) SourcesAt(d *catalog.Decisions) source.Set {
	defined := slices.Clone(p.Config.Sources)
	for _, e := range d.InForce(wire.Define) {
		defined = append(defined, *e.Source)
	}
	return source.NewSet(defined...)
}

// Sources returns every defined and built-in source.
func (p *Policy) Sources() (source.Set, error) {
	d, err := p.Catalog.Decisions()
	if err != nil {
		return nil, err
	}
	return p.SourcesAt(d), nil
}

// Reaches reports whether a caller's token covers a source.
func Reaches(caller wire.Caller, src string) bool {
	return len(caller.Sources) == 0 || glob.Matches(caller.Sources, src)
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
	if !Reaches(caller, src) {
		return nil, outOfReach(caller, src)
	}
	if _, imported := d.Get(wire.Define, src); !imported && p.configured(src) == nil && !glob.Matches(p.Config.Allow, src) {
		return nil, fault.Refused("%s is not on the mirror's allow-list: an operator can add it with --allow", src)
	}
	return d, nil
}

func (p *Policy) configured(src string) *source.Source {
	for i := range p.Config.Sources {
		if strings.EqualFold(p.Config.Sources[i].Name, src) {
			return &p.Config.Sources[i]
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
	if Reaches(caller, r.Name.Source()) || p.Config.RequireToken {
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
	if r.Private && caller.Name == wire.Anonymous {
		if src := p.configured(r.Name.Source()); src == nil || !src.Anonymous {
			return fault.New(fault.ErrUnauthenticated, "%s is private: set PLANTON_TOKEN, or have an operator set anonymous: true on the source", r.Name.Source())
		}
	}
	matches := func(patterns []string, s string) bool { return len(patterns) == 0 || glob.Matches(patterns, s) }
	for _, rule := range p.Config.Rules {
		if matches(rule.Source, r.Name.Source()) && matches(rule.Tag, r.Name.Tag()) && matches(rule.Asset, r.Name.Asset()) {
			if rule.Action == "deny" {
				return fault.New(fault.ErrDenied, "%s is denied by the rule %q", r.Name, rule.Name)
			}
			break
		}
	}
	return d.Blocked(r)
}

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
	if refusal == nil && !p.Catalog.Complete() {
		refusal = fault.Unavailable("the index is being rebuilt; try again, or ask by name")
	}
	return artifact.Record{}, cmp.Or(refusal, fault.Absent("the mirror does not hold %s", content))
}
