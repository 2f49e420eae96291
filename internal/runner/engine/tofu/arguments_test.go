package tofu

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestArgumentsKeepTheirMeaningInTheWorkspace(t *testing.T) {
	dir := tk.Must(filepath.EvalSymlinks(t.TempDir()))
	t.Chdir(dir)
	tk.WriteFile(t, "saved.plan", "")
	for given, want := range map[string]string{
		"-var-file a.tfvars --out=b":                  "-var-file=DIR/a.tfvars -out=DIR/b",
		"-var -out=x -target random_pet.a":            "-var=-out=x -target=random_pet.a",
		"--diff --json --show-secrets":                "-json",
		"saved.plan -lock=false":                      "-lock=false DIR/saved.plan",
		"a-locks-id":                                  "a-locks-id",
		"-backend-config a.hcl -backend-config=key=k": "",
	} {
		got := strings.Join(parseArguments(strings.Fields(given)).all(), " ")
		tk.Equal(t, given, got, strings.ReplaceAll(want, "DIR/", dir+string(filepath.Separator)))
	}
}

func TestOnlyAnOperandIsASavedPlan(t *testing.T) {
	tk.Equal(t, "a value", parseArguments([]string{"-replace", "a.b"}).appliesSavedPlan(engine.Apply), false)
	tk.Equal(t, "an operand", parseArguments([]string{"a.plan"}).appliesSavedPlan(engine.Apply), true)
}
