package tofudist

import (
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
)

const (
	// CLISource publishes the OpenTofu CLI.
	CLISource = "opentofu/opentofu"
	// UsualCLI is the version that is installed when nothing names one.
	UsualCLI = "v1.11.5"
)

// CLINames returns the names of the OpenTofu CLI's archive and of its checksums file.
func CLINames(version string, on platform.Platform) (archive, checksums artifact.Name, err error) {
	extension := ".tar.gz"
	if on.OS == "windows" {
		extension = ".zip"
	}
	number := strings.TrimPrefix(version, "v")
	archive, err = artifact.NewName(CLISource, "v"+number, "tofu_"+number+"_"+Target(on)+extension)
	if err != nil {
		return archive, checksums, fault.Invalid("the OpenTofu version: %w", err)
	}
	checksums, err = artifact.NewName(CLISource, "v"+number, "tofu_"+number+"_SHA256SUMS")
	return archive, checksums, err
}
