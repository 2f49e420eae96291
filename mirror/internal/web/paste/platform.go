package paste

import (
	"net/http"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/platform"
)

// ArchHint is the header in which a browser names its processor, once it has been asked to.
const ArchHint = "Sec-CH-UA-Arch"

// PlatformOf returns a browser's platform. A phone's user will paste elsewhere, most likely into Linux.
func PlatformOf(header http.Header) platform.Platform {
	agent := strings.ToLower(header.Get("User-Agent"))
	on := platform.Platform{OS: "linux", Arch: "amd64"}
	switch {
	case strings.Contains(agent, "mobile") || strings.Contains(agent, "android"):
		return on
	case strings.Contains(agent, "macintosh"):
		on = platform.Platform{OS: "darwin", Arch: "arm64"} // every Mac claims to be an Intel
	case strings.Contains(agent, "windows"):
		on.OS = "windows"
	}
	if strings.Contains(agent, "aarch64") || strings.Contains(agent, "arm64") {
		on.Arch = "arm64"
	}
	switch header.Get(ArchHint) {
	case `"arm"`:
		on.Arch = "arm64"
	case `"x86"`:
		on.Arch = "amd64"
	}
	return on
}
