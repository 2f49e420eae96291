package serverconfig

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
		warnings = append(warnings, s.CredentialDoubts()...)
	}
	for _, r := range c.Registries {
		if r.TokenEnv != "" && r.Token() == "" {
			const format = "registry %s: the variable that token-env names is not set here, so no token is sent"
			warnings = append(warnings, fmt.Sprintf(format, r.Host))
		}
	}
	for _, rule := range c.Rules {
		if err := CheckSourcePatterns(rule.Source); err != nil {
			const format = "the rule %s has a source that matches nothing: %v"
			warnings = append(warnings, fmt.Sprintf(format, rule.Name, err))
		}
	}
	for _, rule := range c.OIDC {
		if err := CheckSourcePatterns(rule.Sources); err != nil {
			warnings = append(warnings, fmt.Sprintf("oidc: a source matches nothing: %v", err))
		}
		subject := rule.Claims["sub"]
		owner, _, hasRepository := strings.Cut(subject, "/")
		byName := strings.HasPrefix(owner, "repo:") && hasRepository && !strings.ContainsAny(owner, "@*")
		if rule.Issuer == gitHubIssuer && byName {
			const format = "oidc: the sub %q misses repositories made or renamed since 2026-07-15: " +
				"match repository_owner_id and ref"
			warnings = append(warnings, fmt.Sprintf(format, subject))
		}
	}
	return warnings
}
