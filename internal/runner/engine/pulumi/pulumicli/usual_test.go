package pulumicli

import (
	"os"
	"path/filepath"
	"testing"

	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

// The Makefile takes its version from tools/go.mod, which a build from source must follow.
func TestTheUsualVersionIsTheOneThatIsTested(t *testing.T) {
	pinned := tk.Must(os.ReadFile(filepath.Join(tk.Root(), "tools", "go.mod")))
	tk.Contains(t, string(pinned), "github.com/pulumi/pulumi/pkg/v3 "+usual+" ")
}
