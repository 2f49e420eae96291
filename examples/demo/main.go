// Command demo deploys the example component through a mirror, cold and then
// warm, from local stand-ins for its origins. "make demo" builds what it needs and runs it.
package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"time"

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

	site := filepath.Join(dir, "site")
	env := environment(dir, found.pulumi, front.URL)
	for _, state := range []string{"cold", "warm"} {
		if err := apply(found.planton, env, site, state); err != nil {
			return err
		}
	}
	page, err := os.ReadFile(filepath.Join(site, "index.txt"))
	if err != nil {
		return err
	}
	fmt.Printf("\n== The deploy wrote index.txt:\n%s\n", page)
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
	}
}

// apply deploys the example into the folder site, and says how long that took.
func apply(planton string, env []string, site, state string) error {
	const manifest = "examples/localsite.yaml"
	fmt.Printf("\n== planton apply -f %s --module-version latest   (%s, with no Go on PATH)\n", manifest, state)
	cmd := exec.Command(planton, "apply", "-f", manifest, "--module-version", "latest",
		"--yes", "--set", "spec.directory="+site)
	cmd.Env = env
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	began := time.Now()
	if err := cmd.Run(); err != nil {
		return err
	}
	fmt.Printf("== %s: %.1f s\n", state, time.Since(began).Seconds())
	return nil
}

// onlyPulumi returns a folder that holds Pulumi and nothing else, where links allow it.
func onlyPulumi(dir, pulumi string) string {
	err := os.Symlink(pulumi, filepath.Join(dir, filepath.Base(pulumi)))
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return filepath.Dir(pulumi)
	}
	return dir
}
