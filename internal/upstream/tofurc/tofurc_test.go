package tofurc_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofurc"
)

func emptyHome(t *testing.T) string {
	home := t.TempDir()
	for name, value := range map[string]string{
		"HOME": home, "APPDATA": home, "XDG_CONFIG_HOME": "", "TERRAFORM_CONFIG": "", tofurc.Variable: "",
	} {
		t.Setenv(name, value)
	}
	return home
}

func mirror(url, token string) tofurc.Mirror { return tk.Must(tofurc.NewMirror(url, token)) }

func TestTheTokenIsForTheMirrorAlone(t *testing.T) {
	tk.Contains(t, mirror("https://m.invalid:8443/below/", "secret").Text(),
		`url = "https://m.invalid:8443/below/providers/"`, `credentials "m.invalid:8443"`)

	plain := mirror("http://m.invalid", "secret")
	tk.Contains(t, plain.Text(), `credentials "registry.opentofu.org"`)
	tk.Lacks(t, plain.Text(), "modules.v1", "https://")
	tk.Contains(t, plain.Masked().Text(), `token = "YOUR_TOKEN"`)
	tk.Lacks(t, plain.Masked().Text(), "secret")
}

func TestASecondRunCopiesTheUsersFileAndNotItsOwn(t *testing.T) {
	home := emptyHome(t)
	own := tk.WriteFile(t, filepath.Join(home, "own.tfrc"), "# provider_installation {}\ndisable_checkpoint = true")
	t.Setenv(tofurc.Variable, own)
	first := tk.Must(mirror("https://m.invalid", "old").Write(home))
	tk.Equal(t, "it holds a token", tofurc.HoldsToken(first.Path), true)

	t.Setenv(tofurc.Variable, first.Path)
	second := tk.Must(mirror("https://m.invalid", "new").Write(home))
	tk.Equal(t, "the path", second.Path, first.Path)
	tk.Equal(t, "what was copied", second.Copied, own)
	text := string(tk.Must(os.ReadFile(second.Path)))
	tk.Contains(t, text, "disable_checkpoint = true\n", `"new"`)
	tk.Equal(t, "mirrors", strings.Count(text, "network_mirror"), 1)
}

func TestAFileThatCannotBeJoinedIsLeftInForce(t *testing.T) {
	home := emptyHome(t)
	for _, text := range []string{`{}`, "  provider_installation {}", `credentials "registry.opentofu.org" {}`} {
		t.Setenv(tofurc.Variable, tk.WriteFile(t, filepath.Join(home, "own.tfrc"), text))
		_, err := mirror("http://m.invalid", "").Write(home)
		tk.Is(t, err, fault.ErrConflict, "own.tfrc")
	}
}

func TestSavedLoginsAreReportedAsHidden(t *testing.T) {
	home := emptyHome(t)
	logins := tk.WriteFile(t, filepath.Join(home, ".terraform.d", "credentials.tfrc.json"), "{}")
	file := tk.Must(mirror("https://m.invalid", "").Write(home))
	tk.Equal(t, "hidden", strings.Join(file.Hidden, " "), logins)
	tk.Equal(t, "it holds a token", tofurc.HoldsToken(file.Path), false)
}
