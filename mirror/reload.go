package mirror

import (
	"cmp"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/config/serverconfig"
	"github.com/planton-mirror/planton-mirror/internal/config/setting"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/internal/upstream/origin"
	"github.com/planton-mirror/planton-mirror/mirror/internal/policy"
)

// Reload reads the configuration file again, with the secrets, keys and authorities that it names.
// Downloads and jobs in progress go on. A setting that needs a restart keeps its value, with a warning.
// After an error nothing has changed. Either outcome is logged and audited.
func (s *Server) Reload() error {
	s.reloading.Lock()
	defer s.reloading.Unlock()

	before := s.parts.live.Now()
	reloaded, err := s.reload()
	if err != nil {
		s.log.Error("cannot reload the configuration, so the one in force stays", "error", err)
		s.auditReload("failed, and changed nothing: the log says why")
		return err
	}
	for _, warning := range reloaded.Config.Warnings() {
		s.log.Warn(warning)
	}
	s.warnOfDroppedGuards(before, reloaded.Config)
	changed := cmp.Or(strings.Join(reloaded.Applied, ", "), "no setting")
	s.log.Info("reloaded the configuration", "changed", changed)
	detail := "changed " + changed
	if len(reloaded.Deferred) > 0 {
		deferred := strings.Join(reloaded.Deferred, ", ")
		s.log.Warn("some settings keep their old values until a restart", "settings", deferred)
		detail += "; a restart is needed for " + deferred
	}
	s.auditReload(detail)
	return nil
}

func (s *Server) reload() (serverconfig.Reloaded, error) {
	next, err := serverconfig.Load(s.given.File, s.given.Settings)
	if err != nil {
		return serverconfig.Reloaded{}, err
	}
	if err := s.refuseEmptiedFile(next); err != nil {
		return serverconfig.Reloaded{}, err
	}
	reloaded, err := s.parts.live.Now().Reload(next)
	if err != nil {
		return serverconfig.Reloaded{}, err
	}
	if err := s.parts.putInForce(reloaded.Config); err != nil {
		return serverconfig.Reloaded{}, err
	}
	s.logLevel.Set(reloaded.Config.Level())
	return reloaded, nil
}

// refuseEmptiedFile keeps a template that failed to render from putting every default in force.
func (s *Server) refuseEmptiedFile(next *serverconfig.Config) error {
	if !next.FileIsEmpty() || !differsBeyondRotation(s.parts.live.Now(), next) {
		return nil
	}
	const format = "%s has no settings any more: restore it, or if the defaults are meant, restart the mirror"
	return fault.Invalid(format, s.given.File)
}

// differsBeyondRotation passes over a secret that is read from a file, which can change while no setting does.
func differsBeyondRotation(now, next *serverconfig.Config) bool {
	isFromFile := map[string]bool{
		"admin-token":  next.AdminTokenFile != "",
		"github-token": next.GitHubTokenFile != "",
		"parent-token": next.ParentTokenFile != "",
	}
	return slices.ContainsFunc(setting.Changed(now, next), func(s setting.Setting) bool { return !isFromFile[s.Key] })
}

func (s *Server) warnOfDroppedGuards(before, now *serverconfig.Config) {
	if before.RequireToken && !now.RequireToken {
		s.log.Warn("the reload has dropped require-token, so anyone may now read")
	}
	if before.AdminToken != "" && now.AdminToken == "" {
		s.log.Warn("the reload has dropped the admin token, so it no longer works")
	}
}

// putInForce changes nothing until all that can fail has been done.
func (a *assembly) putInForce(cfg *serverconfig.Config) error {
	registries, err := cfg.AllRegistries()
	if err != nil {
		return err
	}
	useBucketKeys, err := a.bucket.RereadKeys()
	if err != nil {
		return err
	}
	if err := a.auth.Configure(cfg); err != nil {
		return err
	}
	useBucketKeys()
	a.origins.SetAccess(origin.Access{
		GitHubToken:   cfg.GitHubToken,
		Registries:    registries,
		RedirectHosts: cfg.RedirectHosts,
	})
	a.downloader.SetBounds(downloadBounds(cfg))
	a.live.Replace(cfg)
	return nil
}

// auditReload is given keys, and never values.
func (s *Server) auditReload(detail string) {
	s.parts.activity.Add(wire.Entry{Actor: policy.Operator.Name, Action: "reload", Detail: detail})
}
