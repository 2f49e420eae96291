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
	arch := strings.Replace(on.Arch, "amd64", "x64", 1)
	extension := "tar.gz"
	if on.OS == "windows" {
		extension = "zip"
	}
	version = strings.TrimPrefix(version, "v")
	tag := "v" + version
	archive, err = artifact.NewName(CLISource, tag, fmt.Sprintf("pulumi-%s-%s-%s.%s", tag, on.OS, arch, extension))
	if err != nil {
		return archive, checksums, fault.Invalid("the Pulumi version: %w", err)
	}
	checksums, err = artifact.NewName(CLISource, tag, "pulumi-"+version+"-checksums.txt")
	return archive, checksums, err
}
