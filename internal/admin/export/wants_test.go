package export

import (
	"path/filepath"
	"testing"

	"golang.org/x/text/encoding/unicode"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestWantsAreReadAsWindowsWritesThem(t *testing.T) {
	const line = "acme/x/v1/a.zip\r\n"
	utf16 := tk.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(line))
	for _, text := range []string{line, "\uFEFF" + line, utf16} {
		wants, bad, err := readWants(tk.WriteFile(t, filepath.Join(t.TempDir(), "wants"), text))
		tk.OK(t, err)
		tk.Equal(t, "bad lines", len(bad), 0)
		tk.Equal(t, "name", wants[0].Name.String(), "acme/x/v1/a.zip")
	}
}
