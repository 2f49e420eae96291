package policy

import (
	"slices"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/download"
	"github.com/planton-mirror/planton-mirror/mirror/internal/catalog"
)

// takesAnyHost reports whether the mirror leaves the choice of hosts to others: to its parent, unless it has
// rules of its own, or to whoever makes its bundles. It asks no origin.
func (p *Policy) takesAnyHost() bool {
	cfg := p.Config.Now()
	return cfg.Offline || len(cfg.Parent) > 0 && len(cfg.AllowHosts) == 0
}

func (p *Policy) checkAllowed(address download.Address) error {
	if p.takesAnyHost() {
		return nil
	}
	return p.Config.Now().AllowedHosts().Check(address)
}

// checkHost is the allow-list for a source of downloads, whose name tells only its host.
func (p *Policy) checkHost(d *catalog.Decisions, src string) error {
	host := download.HostOfSource(src)
	if p.takesAnyHost() || isImported(d, src) || slices.Contains(p.Config.Now().AllowedHosts().Hosts(), host) {
		return nil
	}
	const format = "the mirror takes no downloads from %s: an operator can add it with --allow-host %[1]s, " +
		"and --allow does not"
	return fault.Refused(format, host)
}

// CheckAddress refuses an address before anything is known of its bytes.
func (p *Policy) CheckAddress(caller wire.Caller, address download.Address) error {
	if err := p.checkAllowed(address); err != nil {
		return err
	}
	return p.CheckName(caller, address.NameOf(address.Digest()))
}

// CheckDownload is CheckAddress for a request, whose index the mirror may fetch too.
func (p *Policy) CheckDownload(caller wire.Caller, r download.Request) error {
	if err := p.CheckAddress(caller, r.Address); err != nil {
		return err
	}
	if r.Index.IsZero() {
		return nil
	}
	if !r.Index.IsIndex() {
		return fault.Invalid("%s is not an index: its URL must end in /%s", r.Index, download.IndexFile)
	}
	return p.CheckAddress(caller, r.Index)
}

// AllowedHosts returns the rules under which the mirror answers for downloads. It makes no request.
func (p *Policy) AllowedHosts() (download.Allowlist, error) {
	rules := p.Config.Now().AllowedHosts()
	if !p.takesAnyHost() {
		return rules, nil
	}
	d, err := p.Catalog.Decisions()
	if err != nil {
		return nil, err
	}
	for _, e := range d.InForce(wire.Host) {
		rule, err := download.ParseRule(e.Subject)
		if err == nil && !slices.Contains(rules, rule) {
			rules = append(rules, rule)
		}
	}
	return rules, nil
}
