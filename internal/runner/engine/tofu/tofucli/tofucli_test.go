//go:build unix

package tofucli_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine/tofu/tofucli"
	"github.com/planton-mirror/planton-mirror/internal/test/fakehub"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/internal/test/testproject"
	"github.com/planton-mirror/planton-mirror/internal/upstream/contract"
	"github.com/planton-mirror/planton-mirror/internal/upstream/tofudist"
)

func onPath(t *testing.T, name, prints string) string {
	path := tk.WriteFile(t, filepath.Join(os.Getenv("PATH"), name), "#!/bin/sh\necho '"+prints+"'\n")
	tk.OK(t, os.Chmod(path, 0o755))
	return path
}

func get(t *testing.T, site *testproject.Site, tool contract.Tool, settings ...string) (tofucli.CLI, error) {
	cli, err := tofucli.New(site.Project(settings...)).Get(t.Context(), tool)
	if err == nil {
		cli.Release()
	}
	return cli, err
}

func TestWhichTofuRuns(t *testing.T) {
	site := testproject.New(t)
	site.Hub.PutTofu(tofudist.UsualCLI, []byte("the usual"))
	site.Hub.PutTofu("v1.10.3", []byte("the named"))
	cli := tk.Must(get(t, site, contract.TofuTool))
	tk.Equal(t, "with none on PATH", testproject.Read(cli.Path), "the usual")

	own := onPath(t, "tofu", "OpenTofu v1.12.0")
	tk.Equal(t, "with one on PATH", tk.Must(get(t, site, contract.TofuTool)).Path, own)
	cli = tk.Must(get(t, site, contract.TofuTool, "tofu-version", "1.10.3"))
	tk.Equal(t, "with one named", testproject.Read(cli.Path), "the named")

	onPath(t, "tofu", "OpenTofu v1.9.1")
	_, err := get(t, site, contract.TofuTool)
	tk.Is(t, err, artifact.ErrRefused, "--tofu-version")
	_, err = get(t, site, contract.TofuTool, "tofu-version", "../1")
	tk.Is(t, err, fault.ErrInvalid, "not an OpenTofu version")
}

func TestAnArchiveMustMatchItsChecksum(t *testing.T) {
	site := testproject.New(t)
	name := site.Hub.PutTofu(tofudist.UsualCLI, []byte("the CLI"))
	site.Hub.Put(name, fakehub.TarGz(map[string][]byte{"tofu": []byte("another")}))
	_, err := get(t, site, contract.TofuTool)
	tk.Is(t, err, artifact.ErrCorrupt, "checksum")
	tk.Equal(t, "installed", len(tofucli.New(site.Project()).Dirs()), 0)
}

func TestTerraformIsOnlyFound(t *testing.T) {
	site := testproject.New(t)
	_, err := get(t, site, contract.TerraformTool, "tofu-version", tofudist.UsualCLI)
	tk.Is(t, err, artifact.ErrAbsent, "never downloads it")

	onPath(t, "terraform", "Terraform v1.5.7")
	tk.Equal(t, "1.5 locks state in S3", tk.Must(get(t, site, contract.TerraformTool)).LocksS3(), false)
}
