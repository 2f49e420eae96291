package providers

import (
	"context"
	"errors"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

// noteMove tells a user with no lock that a state is about to meet another version than this machine last gave it.
func (p *Providers) noteMove(ctx context.Context, q Question, before, now string) {
	const format = "Using the provider %s %s in place of %s, which this machine used last, because %s. " +
		"'planton lock' keeps versions from changing"
	p.report.Noticef(format, q.Need.Provider, now, before, p.whyNot(ctx, q, before))
}

func (p *Providers) whyNot(ctx context.Context, q Question, version string) string {
	zip := tofudist.Package{Provider: q.Need.Provider, Version: version, Platform: platform.Host()}
	name, _ := zip.Name() // the version is valid
	err := p.fetcher.CheckNotBlocked(ctx, lockfile.Pin{Name: name})
	switch {
	case errors.Is(err, fault.ErrBlocked):
		return err.Error()
	case q.Upgrade:
		return "an upgrade was asked for"
	case !q.Need.Allows(version):
		return "the module does not allow that"
	}
	return "that is no longer installed"
}
