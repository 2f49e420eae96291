// Package testproject gives the tests of planton's packages a project with an empty home and stand-ins for its origins.
package testproject

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	"github.com/planton-mirror/planton-mirror/internal/runner/project"
	"github.com/planton-mirror/planton-mirror/internal/runner/report"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/upstream/pulumidist"
)

// Site is one machine, and the origins that it can reach.
type Site struct {
	Hub  *fakehub.Hub
	Host *fakehub.Downloads
	// Registry plays registry.opentofu.org.
	Registry *fakehub.Registry
	// Notices holds all that its projects have told the user, a line each.
	Notices *tk.Log
	// Settings are flags, for the projects that are made from now on.
	Settings map[string]string

	t *testing.T
}

// New also moves the test to an empty folder, with nothing on PATH and no setting in the environment.
func New(t *testing.T) *Site {
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		if strings.HasPrefix(name, "PULUMI_") || strings.HasPrefix(name, "PLANTON_") || name == "GITHUB_TOKEN" {
			t.Setenv(name, "") // which puts it back afterwards
			tk.OK(t, os.Unsetenv(name))
		}
	}
	t.Setenv("PULUMI_HOME", t.TempDir())
	t.Setenv("PATH", t.TempDir())
	t.Chdir(t.TempDir())
	tk.OK(t, os.Mkdir(".git", 0o755)) // no lock is looked for above it

	s := &Site{
		Hub: fakehub.New(), Host: fakehub.NewDownloads(), Registry: fakehub.NewRegistry(),
		Notices: &tk.Log{}, t: t,
	}
	t.Cleanup(s.Hub.Close)
	t.Cleanup(s.Host.Close)
	t.Cleanup(s.Registry.Close)
	s.Settings = map[string]string{
		"home": t.TempDir(), "github-url": s.Hub.URL, "downloads-url": s.Host.URL, "registry-url": s.Registry.URL,
	}
	return s
}

// Project starts a command under the lock in the current folder, if any. pairs are further settings: key, value.
func (s *Site) Project(pairs ...string) *project.Project {
	s.t.Helper()
	p, err := s.Unlocked(pairs...).UnderLockOf("")
	tk.OK(s.t, err)
	return p
}

// Unlocked is Project under no lock.
func (s *Site) Unlocked(pairs ...string) *project.Project {
	s.t.Helper()
	flags := maps.Clone(s.Settings)
	for i := 0; i < len(pairs); i += 2 {
		flags[pairs[i]] = pairs[i+1]
	}
	notice := func(message string) { _, _ = s.Notices.Write([]byte(message + "\n")) } // a Log cannot fail
	connection, err := project.Connect(flags, report.Reporter{OnNotice: notice})
	tk.OK(s.t, err)
	return connection.NewProject()
}

// Publish puts a component on GitHub, in the default source, and returns its name.
func (s *Site) Publish(tag, component string, program []byte) artifact.Name {
	return s.Hub.PutComponent(tag, component, fakehub.Gzip(program))
}

// PublishPulumi publishes a CLI that installs but cannot run, and returns the name of its archive.
func (s *Site) PublishPulumi(version string) artifact.Name {
	return s.PublishPulumiWith(version, map[string][]byte{"pulumi/pulumi": []byte("the CLI " + version)})
}

// Configure writes planton.yaml in the home folder.
func (s *Site) Configure(text string) {
	tk.WriteFile(s.t, filepath.Join(s.Settings["home"], "planton.yaml"), text)
}

// Read returns the text of a file.
func Read(path string) string { return string(tk.Must(os.ReadFile(path))) }

// NewMachine moves the site's later projects to empty homes. The current folder, with any lock, stays.
func (s *Site) NewMachine() {
	s.Settings["home"] = s.t.TempDir()
	s.t.Setenv("PULUMI_HOME", s.t.TempDir())
}

// PublishPulumiWith publishes a CLI's archive of these files, and returns its name.
func (s *Site) PublishPulumiWith(version string, files map[string][]byte) artifact.Name {
	name, checksums, err := pulumidist.CLINames(version, platform.Host())
	tk.OK(s.t, err)
	archive := fakehub.TarGz(files)
	s.Hub.Put(name, archive)
	s.Hub.Put(checksums, []byte(verify.Bytes(archive).Digest.Hex()+"  "+name.Asset()+"\n"))
	return name
}

// FilesIn returns the paths of the files below a folder, sorted and joined by spaces.
func FilesIn(dir string) string {
	var files []string
	_ = fs.WalkDir(os.DirFS(dir), ".", func(path string, d fs.DirEntry, err error) error { // a missing one has none
		if err == nil && !d.IsDir() {
			files = append(files, path)
		}
		return nil
	})
	return strings.Join(files, " ")
}
