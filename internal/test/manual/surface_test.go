package manual

import (
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestManualListsTheGoAPI(t *testing.T) {
	goCommand := tk.Need(t, "go")
	var listing strings.Builder
	for _, pkg := range []string{"mirror", "client", "client/runner", "index", "index/artifact"} {
		doc := tk.Must(exec.Command(goCommand, "doc", "-all", "../../../"+pkg).Output())
		for _, line := range declarations(string(doc)) {
			fmt.Fprintf(&listing, "%s: %s\n", pkg, line)
		}
	}
	Check(t, "testdata/go-api.txt", listing.String())
}

var declarationStart = regexp.MustCompile(`^(func|type|const|var) `)

// declarations returns the lines of code in what "go doc" prints, without comments or alignment.
func declarations(doc string) (lines []string) {
	inBlock := false
	for line := range strings.Lines(doc) {
		starts := declarationStart.MatchString(line)
		code, _, _ := strings.Cut(line, "//")
		if (starts || inBlock) && strings.TrimSpace(code) != "" {
			lines = append(lines, strings.Join(strings.Fields(code), " "))
		}
		if starts && (strings.HasSuffix(line, "{\n") || strings.HasSuffix(line, "(\n")) {
			inBlock = true
		}
		if line == "}\n" || line == ")\n" {
			inBlock = false
		}
	}
	return lines
}
