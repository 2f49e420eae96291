package credentials

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tfmodule"
)

// deploy is what a test varies. In env, HOME/ stands for the home folder, which is also the current one.
type deploy struct {
	cloud, config, spec string
	module              string
	context, command    string
	env                 []string
	files               map[string]string
	inPod               bool
}

// isolate gives a test an empty home, and none of the machine's credentials.
func isolate(t *testing.T) (home string) {
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		if name != "PATH" && name != "TMPDIR" && name != "" {
			t.Setenv(name, "")
			os.Unsetenv(name)
		}
	}
	home = tk.Must(filepath.EvalSymlinks(t.TempDir()))
	t.Setenv("HOME", home)
	t.Chdir(home)
	return home
}

func (d deploy) try(t *testing.T) (Credentials, error) {
	t.Helper()
	home := isolate(t)
	for name, text := range d.files {
		tk.WriteFile(t, filepath.Join(home, name), text)
	}
	for _, pair := range d.env {
		name, text, _ := strings.Cut(pair, "=")
		t.Setenv(name, strings.ReplaceAll(text, "HOME/", home+"/"))
	}
	token := filepath.Join(home, "token")
	if d.inPod {
		tk.WriteFile(t, token, "token")
	}
	files := fstest.MapFS{"main.tf": {Data: []byte(d.module)}}
	const format = `{"target": {"spec": %s}, "providerConfig": %s}`
	secrets := filepath.Join(home, "secrets")
	tk.OK(t, os.Mkdir(secrets, 0o700))

	c, err := gather(Input{
		Input:                 fmt.Appendf(nil, format, cmp.Or(d.spec, "{}"), cmp.Or(d.config, "null")),
		APIVersion:            d.cloud + ".planton.dev/v1",
		Module:                tk.Must(tfmodule.Read(files, ".", "registry.opentofu.org")),
		KubeContext:           d.context,
		KubeCredentialCommand: cmp.Or(d.command, "/bin/planton"),
		Dir:                   secrets,
	}, token)
	t.Cleanup(func() {
		if err == nil {
			c.Close()
		}
		tk.Equal(t, "secret files left", len(tk.Must(os.ReadDir(secrets))), 0)
	})
	return c, err
}

func (d deploy) run(t *testing.T) Credentials {
	t.Helper()
	c, err := d.try(t)
	tk.OK(t, err)
	return c
}

// envOf returns the pairs to add, and then each variable to withhold after a minus.
func envOf(c Credentials) string {
	text := strings.Join(c.Env, " ")
	for _, name := range c.Unset {
		text += " -" + name
	}
	return strings.ReplaceAll(text, os.Getenv("HOME"), "HOME")
}

func valueOf(c Credentials, name string) string {
	for _, pair := range c.Env {
		if text, ok := strings.CutPrefix(pair, name+"="); ok {
			return text
		}
	}
	return ""
}

func fileAt(c Credentials, name string) string { return string(tk.Must(os.ReadFile(valueOf(c, name)))) }

func overrideOf(c Credentials) string { return strings.Join(strings.Fields(string(c.Override)), " ") }
