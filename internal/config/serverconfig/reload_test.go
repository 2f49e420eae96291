package serverconfig_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/config/serverconfig"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func reload(t *testing.T, before, after string) (serverconfig.Reloaded, error) {
	configOf := func(text string) *serverconfig.Config {
		file := tk.WriteFile(t, filepath.Join(t.TempDir(), "config.yaml"), "data-dir: data\n"+text)
		return tk.Must(serverconfig.Load(file, nil))
	}
	return configOf(before).Reload(configOf(after))
}

func TestAReloadDefersWhatNeedsARestart(t *testing.T) {
	const child = "parent: https://a.example\n"
	const moved = "github-url: https://b.example\n"
	for _, c := range []struct{ before, after, applied, deferred string }{
		{"", "rules: []", "", ""},
		{"", "listen: :1\nkeep-last: 1", "keep-last", "listen"},
		{child + "parent-token: a", child + "parent-token: b", "parent-token", ""},
		{child, child + "parent-token: b", "", "parent-token"},
		{child + "parent-token: a", "parent: https://b.example\nparent-token: b", "", "parent parent-token"},
		{"github-token: a", "github-url: https://b.example\ngithub-token: b", "", "github-url github-token"},
		{"", moved + "sources: [{name: a/b, token-env: B}]", "", "github-url sources"},
		{"", moved + "sources: [{name: a/b}]", "sources", "github-url"},
		{"", "redirect-host: a.example", "redirect-host", ""},
		{child, child + "redirect-host: a.example", "", "redirect-host"},
	} {
		got := tk.Must(reload(t, c.before, c.after))
		tk.Equal(t, c.after+": applied", strings.Join(got.Applied, " "), c.applied)
		tk.Equal(t, c.after+": deferred", strings.Join(got.Deferred, " "), c.deferred)
		tk.Equal(t, c.after+": listen", got.Config.Listen, "127.0.0.1:8080")
	}
}

func TestAReloadMustFitTheSettingsThatStay(t *testing.T) {
	_, err := reload(t, "offline: true", "oidc: [{issuer: 'https://a.example', audience: a, claims: {sub: a}}]")
	tk.Contains(t, fmt.Sprint(err), "an offline mirror cannot fetch", "with the old offline")
}
