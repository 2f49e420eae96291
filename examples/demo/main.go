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

func run(bin string) error {
	dir, err := os.MkdirTemp("", "planton-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	exe := func(name string) string {
		path, _ := filepath.Abs(filepath.Join(bin, name+platform.Host().Exe()))
		return path
	}
	component, componentErr := os.ReadFile(exe("localsite"))
	provider, providerErr := os.ReadFile(exe("files"))
	pulumi, pulumiErr := exec.LookPath("pulumi")
	if err := errors.Join(componentErr, providerErr, pulumiErr); err != nil {
		return fmt.Errorf("%w; run 'make demo'", err)
	}

	hub := fakehub.New()
	defer hub.Close()
	hub.PutPlugin(fakehub.ExamplePlugin, fakehub.PluginArchive(fakehub.ExamplePlugin, provider))
	downloads := fakehub.NewDownloads()
	defer downloads.Close()
	downloads.PublishComponent("v1.0.0", "localsite", fakehub.Gzip(component))
	fmt.Println("== A stand-in for upstream's download host offers the component at", downloads.URL)
	fmt.Println("== A stand-in for GitHub offers its provider at", hub.URL)

	server, err := mirror.Open(context.Background(), mirror.Config{Settings: map[string]string{
		"data-dir": filepath.Join(dir, "mirror"), "github-url": hub.URL, "downloads-url": downloads.URL, "log-level": "warn",
	}})
	if err != nil {
		return err
	}
	defer server.Close()
	front := httptest.NewServer(server)
	defer front.Close()
	fmt.Println("== The mirror is at", front.URL)

	site := filepath.Join(dir, "site")
	for _, state := range []string{"cold", "warm"} {
		fmt.Printf("\n== planton apply -f examples/localsite.yaml --module-version latest   (%s, with no Go on PATH)\n", state)
		apply := exec.Command(exe("planton"), "apply", "-f", "examples/localsite.yaml", "--module-version", "latest", "--yes", "--set", "spec.directory="+site)
		apply.Stdout, apply.Stderr = os.Stdout, os.Stderr
		apply.Env = []string{"PATH=" + onlyPulumi(dir, pulumi), "HOME=" + dir, "USER=demo", "PULUMI_HOME=" + filepath.Join(dir, "pulumi-home"), "PLANTON_MIRROR=" + front.URL,
			"PULUMI_BACKEND_URL=file://" + filepath.ToSlash(dir) + "/state", "PULUMI_CONFIG_PASSPHRASE=demo", "TERM=" + os.Getenv("TERM")}
		began := time.Now()
		if err := apply.Run(); err != nil {
			return err
		}
		fmt.Printf("== %s: %.1f s\n", state, time.Since(began).Seconds())
	}
	page, err := os.ReadFile(filepath.Join(site, "index.txt"))
	fmt.Printf("\n== The deploy wrote index.txt:\n%s\n", page)
	return err
}

// onlyPulumi returns a folder that holds Pulumi and nothing else, where links allow it.
func onlyPulumi(dir, pulumi string) string {
	if err := os.Symlink(pulumi, filepath.Join(dir, filepath.Base(pulumi))); err != nil && !errors.Is(err, fs.ErrExist) {
		return filepath.Dir(pulumi)
	}
	return dir
}
