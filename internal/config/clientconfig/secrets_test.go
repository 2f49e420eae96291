package clientconfig_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/config/clientconfig"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestSecretsComeFromFilesThatNoManifestMayRead(t *testing.T) {
	home := t.TempDir()
	secret := tk.WriteFile(t, filepath.Join(t.TempDir(), "secret"), "hunter2\n")
	tk.WriteFile(t, filepath.Join(home, "planton.yaml"), "token: stale\ngithub-token-file: "+secret)
	t.Setenv("GITHUB_TOKEN", "ambient")
	t.Setenv("PLANTON_TOKEN", "")
	t.Setenv("PLANTON_TOKEN_FILE", secret)

	cfg := tk.Must(clientconfig.Load(map[string]string{"home": home}))
	tk.Equal(t, "the token", cfg.Access().Token, "hunter2")
	tk.Equal(t, "where it is from", cfg.Access().TokenFrom, secret)
	tk.Equal(t, "GitHub's token", cfg.GitHubToken, "hunter2")
	tk.Equal(t, "among planton's own files", slices.Contains(cfg.CredentialFiles(), secret), true)
	tk.Lacks(t, fmt.Sprint(cfg.Effective()), "hunter2")
}
