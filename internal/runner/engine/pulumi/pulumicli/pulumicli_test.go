//go:build unix

package pulumicli_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/protocol/lockfile"
	"github.com/planton-mirror/planton-mirror/internal/runner/child"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/pulumi/pulumicli"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/testproject"
)

const version = "v3.250.0"

func get(t *testing.T, site *testproject.Site, settings ...string) (pulumicli.CLI, error) {
	return pulumicli.New(site.Project(settings...)).Get(t.Context(), pulumicli.Core)
}

func TestANamedVersionIsInstalledOnce(t *testing.T) {
	site := testproject.New(t)
	site.PublishPulumi(version)
	for range 2 {
		cli := tk.Must(get(t, site, "pulumi-version", "3.250.0"))
		tk.Equal(t, "the program", testproject.Read(cli.Path), "the CLI "+version)
	}
	tk.Equal(t, "installations", strings.Count(site.Notices.String(), "Installed Pulumi"), 1)
}

func TestWithNoneNamedTheNewestInstalledIsTaken(t *testing.T) {
	site := testproject.New(t)
	for _, each := range []string{"v3.1000.0", version} {
		site.PublishPulumi(each)
		tk.Must(get(t, site, "pulumi-version", each))
	}
	tk.Equal(t, "the version", tk.Must(get(t, site)).Version, "v3.1000.0")
}

func TestAnArchiveMustMatchTheChecksumsFile(t *testing.T) {
	site := testproject.New(t)
	site.Hub.Put(site.PublishPulumi(version), fakehub.TarGz(map[string][]byte{"pulumi/pulumi": []byte("another")}))
	_, err := get(t, site, "pulumi-version", version)
	tk.Is(t, err, artifact.ErrCorrupt)
}

func TestADamagedCLIIsNamedByDiagnoseAndMendedByGet(t *testing.T) {
	site := testproject.New(t)
	site.PublishPulumi(version)
	cli := tk.Must(get(t, site, "pulumi-version", version))
	tk.OK(t, os.Truncate(cli.Path, 3))
	tk.Is(t, pulumicli.New(site.Project()).Diagnose(t.Context())[0], artifact.ErrCorrupt, "Fix: delete ")
	tk.Must(get(t, site))
	tk.Equal(t, "the program", testproject.Read(cli.Path), "the CLI "+version)
}

func TestLocateInstallsNothing(t *testing.T) {
	site := testproject.New(t)
	site.PublishPulumi(version)
	found, toInstall, err := pulumicli.New(site.Project("pulumi-version", version)).Locate(t.Context())
	tk.OK(t, err)
	tk.Equal(t, "the path", found.Path, "")
	tk.Equal(t, "the version to install", toInstall, version)
}

func TestVersionsThatWillNotRun(t *testing.T) {
	site := testproject.New(t)
	_, err := get(t, site, "pulumi-version", "3.100.0")
	tk.Is(t, err, artifact.ErrRefused, pulumicli.Oldest)
	_, err = get(t, site, "pulumi-version", "../3")
	tk.Is(t, err, fault.ErrInvalid, "is not a Pulumi version")
	tk.WriteFile(t, lockfile.FileName, "format: 1")
	_, err = get(t, site, "locked", "true")
	tk.Is(t, err, artifact.ErrRefused, "the Pulumi CLI is not in")
}

func TestPulumisEnvironmentHasNoTokenOfOurs(t *testing.T) {
	site := testproject.New(t)
	t.Setenv("PLANTON_TOKEN", "hunter2")
	env := pulumicli.New(site.Project()).Env("A=b")
	tk.Equal(t, "has the caller's pair", slices.Contains(env, "A=b"), true)
	tk.Equal(t, "has the token", slices.Contains(env, "PLANTON_TOKEN=hunter2"), false)
}

func TestOverridesThatWouldMakePulumiPanic(t *testing.T) {
	for _, value := range []string{"a", "=b", "a=", "(=b", "a=b=c", "a=b,"} {
		t.Setenv(child.OverridesVariable, value)
		tk.Is(t, pulumicli.CheckOverrides(), fault.ErrInvalid)
	}
	t.Setenv(child.OverridesVariable, "^a$=https://b,c=d")
	tk.OK(t, pulumicli.CheckOverrides())
}
