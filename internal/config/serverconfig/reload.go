package serverconfig

import (
	"fmt"
	"slices"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/config/setting"
	"github.com/planton-mirror/planton-mirror/internal/upstream/source"
)

// Reloaded is what a running server makes of a configuration that has been read again.
type Reloaded struct {
	// Config is the new one, but with the old values of the settings that need a restart.
	Config *Config
	// Applied and Deferred are the keys that changed: those that take effect now, and those that need a restart.
	Applied, Deferred []string
}

// Reload returns what of next can take the place of c.
func (c *Config) Reload(next *Config) (Reloaded, error) {
	result := Reloaded{Config: new(*next)}
	for _, s := range setting.Changed(c, next) {
		if !s.Restart && !c.followsRestart(next, s.Key) {
			result.Applied = append(result.Applied, s.Key)
			continue
		}
		setting.Restore(result.Config, c, s.Key)
		result.Deferred = append(result.Deferred, s.Key)
	}
	if err := result.Config.validate(); err != nil {
		const format = "%w; that is with the old %s, which only a restart changes"
		return Reloaded{}, fmt.Errorf(format, err, strings.Join(result.Deferred, ", "))
	}
	return result, nil
}

// followsRestart picks the changes that must wait because of a setting that needs a restart.
// A token must not go to a server that it is not for. Whether a child has one decides what is private.
func (c *Config) followsRestart(next *Config, key string) bool {
	gitHubMoves := c.GitHubURL != next.GitHubURL || c.GitHubAPIURL != next.GitHubAPIURL
	switch key {
	case "redirect-host":
		return len(c.Parent) > 0
	case "parent-token", "parent-token-file":
		return (c.ParentToken == "") != (next.ParentToken == "") || !slices.Equal(c.Parent, next.Parent)
	case "github-token", "github-token-file":
		return gitHubMoves
	case "sources", "hosted": // the latter adds to the former
		return gitHubMoves && slices.ContainsFunc(next.Sources, source.Source.HasCredential)
	}
	return false
}
