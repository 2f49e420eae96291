package pulumidist

import (
	"fmt"
	"strings"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
)

// CLISource publishes the Pulumi CLI.
const CLISource = "pulumi/pulumi"

// CLINames returns the names of the Pulumi CLI's archive and of its checksums file.
func CLINames(version string, on platform.Platform) (archive, checksums artifact.Name, err error) {
	arch, ext := strings.Replace(on.Arch, "amd64", "x64", 1), "tar.gz"
	if on.OS == "windows" {
		ext = "zip"
	}
	version = strings.TrimPrefix(version, "v")
	if archive, err = artifact.NewName(CLISource, "v"+version, fmt.Sprintf("pulumi-v%s-%s-%s.%s", version, on.OS, arch, ext)); err != nil {
		return archive, checksums, fault.Invalid("the Pulumi version: %w", err)
	}
	checksums, err = artifact.NewName(CLISource, "v"+version, "pulumi-"+version+"-checksums.txt")
	return archive, checksums, err
}
