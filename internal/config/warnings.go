package config

import (
	"fmt"
	"strings"
)

const (
	minAdminToken = 16
	gitHubIssuer  = "https://token.actions.githubusercontent.com"
)

// Warnings describes settings that work, but are likely to be mistakes.
func (c *Config) Warnings() []string {
	var warnings []string
	if c.AdminToken != "" && len(c.AdminToken) < minAdminToken {
		warnings = append(warnings, fmt.Sprintf(
			"admin-token is shorter than %d characters, and could be guessed: make one with 'openssl rand -hex 32'",
			minAdminToken))
	}
	for _, s := range c.Sources {
		if warning, ok := s.TokenDoubt(); ok {
			warnings = append(warnings, warning)
		}
	}
	for _, rule := range c.OIDC {
		subject := rule.Claims["sub"]
		owner, _, hasRepository := strings.Cut(subject, "/")
		byName := strings.HasPrefix(owner, "repo:") && hasRepository && !strings.ContainsAny(owner, "@*")
		if rule.Issuer == gitHubIssuer && byName {
			warnings = append(warnings, fmt.Sprintf(
				"oidc: the sub %q misses repositories made or renamed since 2026-07-15: match repository_owner_id and ref",
				subject))
		}
	}
	return warnings
}
