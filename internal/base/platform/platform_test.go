package platform_test

import (
	"runtime"
	"strconv"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/platform"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestParseTakesEachSeparatorAndAnyCase(t *testing.T) {
	for text, want := range map[string]platform.Platform{
		"linux/amd64":   {"linux", "amd64"},
		"darwin_arm64":  {"darwin", "arm64"},
		"Windows-AMD64": {"windows", "amd64"},
		"":              {runtime.GOOS, runtime.GOARCH},
	} {
		got, err := platform.Parse(text)
		tk.OK(t, err)
		tk.Equal(t, text, got, want)
	}
}

func TestParseRefusesWhatIsNeverPublished(t *testing.T) {
	for _, text := range []string{"linux", "linux/386", "plan9/amd64", "linux/amd64/v2", " linux/amd64"} {
		_, err := platform.Parse(text)
		tk.Is(t, err, fault.ErrInvalid, strconv.Quote(text), "is not a platform")
	}
}

func TestAPlatformIsWrittenWithASlash(t *testing.T) {
	tk.Equal(t, "the text", platform.Platform{"darwin", "arm64"}.String(), "darwin/arm64")
}

func TestOnlyWindowsHasASuffix(t *testing.T) {
	tk.Equal(t, "windows", platform.Platform{"windows", "arm64"}.Exe(), ".exe")
	tk.Equal(t, "linux", platform.Platform{"linux", "arm64"}.Exe(), "")
}
