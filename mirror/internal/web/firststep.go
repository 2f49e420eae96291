package web

import (
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/mirror/internal/web/paste"
)

// firstStep says how something gets into the mirror, wherever a list is empty.
type firstStep struct {
	Offline bool
	// Fetch is empty unless the mirror can get upstream's components. Wants and Import are for one that is offline.
	Fetch, Wants, Import paste.Command
	// MaySignIn is set for a visitor who might see more with a token.
	MaySignIn bool
}

func (s *Site) firstStep(v Visit) *firstStep {
	shell := s.shell(v)
	step := &firstStep{
		Offline:   s.opts.Offline,
		Wants:     shell.AsAdmin().Program("planton-mirror", "wants", "-o", "wants.txt"),
		Import:    shell.AsAdmin().Program("planton-mirror", "import", "mirror.bundle"),
		MaySignIn: v.Caller.Name == wire.Anonymous,
	}
	if _, err := s.opts.Policy.CheckSource(v.Caller, contract.CurrentSource); err == nil && !s.opts.Offline {
		step.Fetch = shell.Program("planton", "fetch", contract.NamespaceKind,
			"--source", contract.CurrentSource, "--module-version", "latest")
	}
	return step
}
