package serverconfig

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestMistakesNameTheirLine(t *testing.T) {
	for text, words := range map[string][]string{
		"offline: true\nlisen: x\ncache_size: lots": {":2: ", `did you mean "listen"`,
			":3: cache-size"},
		"rules:\n  - {name: x, action: maybe}":                             {":2: rules[0]", "allow or deny"},
		"sources:\n  - {name: a/b, origins: ['https://u:p@host/{asset}']}": {"credentials", "username"},
		"oidc: [{issuer: 'https://i', audience: a}]":                       {"claim rule"},
	} {
		_, err := Load(tk.WriteFile(t, filepath.Join(t.TempDir(), "c.yaml"), text), nil)
		tk.Is(t, err, fault.ErrInvalid, words...)
	}
}

func TestOverridesWinOverTheFile(t *testing.T) {
	c := tk.Must(Load(tk.WriteFile(t, filepath.Join(t.TempDir(), "c.yaml"),
		"\uFEFFdataDir: 1.10\r\nlisten: a\r\nallow: Acme/*\r\n"), map[string]string{"listen": "b"}))
	tk.Equal(t, "settings", fmt.Sprintf("%s %s %v %d", c.DataDir, c.Listen, c.Allow, c.KeepLast), "1.10 b [acme/*] 10")
}
