// Command demo plans and applies a small set of the example component through a
// mirror, from local stand-ins for its origins. "make demo" builds what it needs and runs it.
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	"github.com/planton-mirror/planton-mirror/mirror"
)

func main() {
	if err := run("bin"); err != nil {
		log.Fatal(err)
	}
}

// programs are what the demo publishes and runs.
type programs struct {
	component, provider []byte
	planton, pulumi     string
}

// findPrograms names all that is missing at once.
func findPrograms(bin string) (programs, error) {
	bin, err := filepath.Abs(bin)
	if err != nil {
		return programs{}, err
	}
	exe := platform.Host().Exe()
	component, componentErr := os.ReadFile(filepath.Join(bin, "localsite"+exe))
	provider, providerErr := os.ReadFile(filepath.Join(bin, "files"+exe))
	pulumi, pulumiErr := exec.LookPath("pulumi")
	if err := errors.Join(componentErr, providerErr, pulumiErr); err != nil {
		return programs{}, fmt.Errorf("%w; run 'make demo'", err)
	}
	planton := filepath.Join(bin, "planton"+exe)
	return programs{component: component, provider: provider, planton: planton, pulumi: pulumi}, nil
}

func run(bin string) error {
	found, err := findPrograms(bin)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "planton-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	hub := fakehub.New()
	defer hub.Close()
	hub.PutPlugin(fakehub.ExamplePlugin, fakehub.PluginArchive(fakehub.ExamplePlugin, found.provider))
	downloads := fakehub.NewDownloads()
	defer downloads.Close()
	downloads.PublishComponent("v1.0.0", "localsite", fakehub.Gzip(found.component))
	fmt.Println("== A stand-in for upstream's download host offers the component at", downloads.URL)
	fmt.Println("== A stand-in for GitHub offers its provider at", hub.URL)

	server, err := mirror.Open(context.Background(), mirror.Config{Settings: map[string]string{
		"data-dir":      filepath.Join(dir, "mirror"),
		"github-url":    hub.URL,
		"downloads-url": downloads.URL,
		"log-level":     "warn",
	}})
	if err != nil {
		return err
	}
	defer server.Close()
	front := httptest.NewServer(server)
	defer front.Close()
	fmt.Println("== The mirror is at", front.URL)

	return deploy(found.planton, dir, environment(dir, found.pulumi, front.URL))
}

// deploy takes a copy of the example set, which writes below dir, through its commands.
func deploy(planton, dir string, env []string) error {
	site := filepath.Join(dir, "site")
	if err := copySet(filepath.Join(dir, "set"), site); err != nil {
		return err
	}
	for _, line := range []string{"graph -f set", "plan -f set", "apply -f set --yes", "outputs -f set"} {
		fmt.Printf("\n== planton %s   (with no Go on PATH)\n", line)
		cmd := exec.Command(planton, strings.Fields(line)...)
		cmd.Dir = dir
		cmd.Env = env
		cmd.Stdout = os.Stdout
		cmd.Stderr = os.Stderr
		if err := cmd.Run(); err != nil {
			return err
		}
	}
	summary, err := os.ReadFile(filepath.Join(site, "docs", "site.json"))
	if err != nil {
		return err
	}
	fmt.Printf("\n== The site docs took its owner from an output of home:\n%s", summary)
	return nil
}

func copySet(to, site string) error {
	const from = "examples/set"
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	if err := os.Mkdir(to, 0o700); err != nil {
		return err
	}
	for _, entry := range entries {
		text, err := os.ReadFile(filepath.Join(from, entry.Name()))
		if err != nil {
			return err
		}
		text = bytes.ReplaceAll(text, []byte("/tmp/planton-site"), []byte(filepath.ToSlash(site)))
		if err := os.WriteFile(filepath.Join(to, entry.Name()), text, 0o600); err != nil {
			return err
		}
	}
	return nil
}

// environment is that of a machine with Pulumi, an empty home in dir, and no Go.
func environment(dir, pulumi, mirrorURL string) []string {
	return []string{
		"PATH=" + onlyPulumi(dir, pulumi),
		"HOME=" + dir,
		"USER=demo",
		"TERM=" + os.Getenv("TERM"),
		"PLANTON_MIRROR=" + mirrorURL,
		"PULUMI_HOME=" + filepath.Join(dir, "pulumi-home"),
		"PULUMI_BACKEND_URL=file://" + filepath.ToSlash(dir) + "/state",
		"PULUMI_CONFIG_PASSPHRASE=demo",
		"PLANTON_MODULE_VERSION=v1.0.0",
		"SITE_PASSWORD=correct-horse",
	}
}

// onlyPulumi returns a folder that holds Pulumi and nothing else, where links allow it.
func onlyPulumi(dir, pulumi string) string {
	err := os.Symlink(pulumi, filepath.Join(dir, filepath.Base(pulumi)))
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return filepath.Dir(pulumi)
	}
	return dir
}
