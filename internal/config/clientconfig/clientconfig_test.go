package clientconfig

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/config/setting"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

// homeWith returns a home folder with this planton.yaml, and unsets every setting's variable.
func homeWith(t *testing.T, text string) string {
	t.Setenv("GITHUB_TOKEN", "")
	for _, setting := range setting.Describe[Values]() {
		t.Setenv(EnvName(setting.Key), "")
	}
	return filepath.Dir(tk.WriteFile(t, filepath.Join(t.TempDir(), "planton.yaml"), text))
}

func TestAFlagBeatsAVariableWhichBeatsTheFile(t *testing.T) {
	home := homeWith(t, "source: file\nmodule-version: file\npulumi-version: file\ngithub-token: file")
	t.Setenv("PLANTON_SOURCE", "variable")
	t.Setenv("PLANTON_MODULE_VERSION", "variable")
	t.Setenv("GITHUB_TOKEN", "meant for any tool")
	s := tk.Must(Load(map[string]string{"home": home, "source": "flag"}))

	tk.Equal(t, "values", [...]string{s.Source, s.ModuleVersion, s.PulumiVersion, s.GitHubToken},
		[...]string{"flag", "variable", "file", "file"})
	tk.Equal(t, "the flag's origin", s.From["source"], FromFlag)
	tk.Equal(t, "the variable's origin", s.From["module-version"], "PLANTON_MODULE_VERSION")
	tk.Equal(t, "the file's origin", s.From["pulumi-version"], filepath.Join(home, "planton.yaml"))
}

func TestAMirrorTurnsOffBuildsFromSource(t *testing.T) {
	for text, want := range map[string]bool{
		"":                       true,
		"source-fallback: false": false,
		"mirror: [http://m]":     false,
		"mirror: [http://m]\nsource-fallback: true": true,
	} {
		tk.Equal(t, text, tk.Must(Load(map[string]string{"home": homeWith(t, text)})).SourceFallback, want)
	}
}

func TestMistakesNameTheirFix(t *testing.T) {
	for text, fix := range map[string]string{
		"miror: x":        `did you mean "mirror"`,
		"home: /x":        "PLANTON_HOME",
		"defaults: maybe": "create-parents",
	} {
		_, err := Load(map[string]string{"home": homeWith(t, text)})
		tk.Is(t, err, fault.ErrInvalid, fix)
	}
}

func TestEffectiveSettingsShowNoSecret(t *testing.T) {
	home := homeWith(t, "token: s3cret\nmirror: ['https://u:s3cret@m']\nbackend-url: s3://state?key=s3cret")
	shown := fmt.Sprint(tk.Must(Load(map[string]string{"home": home})).Effective())
	tk.Contains(t, shown, "token (set)", "s3://state")
	tk.Equal(t, "a secret is shown", strings.Contains(shown, "s3cret"), false)
}
