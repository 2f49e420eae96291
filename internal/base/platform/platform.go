// Package platform names an operating system and a processor.
package platform

import (
	"regexp"
	"runtime"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// Platform is an operating system and processor, in Go's words.
type Platform struct{ OS, Arch string }

// Host returns the platform that this program runs on.
func Host() Platform { return Platform{runtime.GOOS, runtime.GOARCH} }

var syntax = regexp.MustCompile(`^(linux|darwin|windows)[/_-](amd64|arm64)$`)

// Parse reads linux/amd64, linux_amd64 or linux-amd64. Nothing means the host.
func Parse(s string) (Platform, error) {
	if s == "" {
		return Host(), nil
	}
	m := syntax.FindStringSubmatch(strings.ToLower(s))
	if m == nil {
		return Platform{}, fault.Invalid(
			"%q is not a platform: write linux, darwin or windows, a slash, and amd64 or arm64", s)
	}
	return Platform{m[1], m[2]}, nil
}

func (p Platform) String() string { return p.OS + "/" + p.Arch }

// Exe returns the suffix of the platform's executables.
func (p Platform) Exe() string {
	if p.OS == "windows" {
		return ".exe"
	}
	return ""
}

// All returns every platform that [Parse] reads.
func All() (all []Platform) {
	for _, system := range []string{"linux", "darwin", "windows"} {
		all = append(all, Platform{system, "amd64"}, Platform{system, "arm64"})
	}
	return all
}
