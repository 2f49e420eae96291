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
	var listing strings.Builder
	for _, pkg := range []string{"mirror", "client", "client/runner", "index", "index/artifact"} {
		inDeclaration := false
		for line := range strings.Lines(string(tk.Must(exec.Command("go", "doc", "-all", "../../../"+pkg).Output()))) {
			starts := regexp.MustCompile(`^(func|type|const|var) `).MatchString(line)
			if code, _, _ := strings.Cut(line, "//"); (starts || inDeclaration) && strings.TrimSpace(code) != "" {
				fmt.Fprintf(&listing, "%s: %s\n", pkg, strings.Join(strings.Fields(code), " "))
			}
			inDeclaration = starts && (strings.HasSuffix(line, "{\n") || strings.HasSuffix(line, "(\n")) || inDeclaration && line != "}\n" && line != ")\n"
		}
	}
	Check(t, "testdata/go-api.txt", listing.String())
}
