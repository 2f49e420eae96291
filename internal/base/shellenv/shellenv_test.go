package shellenv_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/shellenv"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestEachShellGetsItsOwnQuoting(t *testing.T) {
	variables := []shellenv.Variable{{Name: "A", Value: "it's $1"}, {Name: "B"}}
	for shell, want := range map[string]string{
		"sh":     "export A='it'\\''s $1'\nexport B=''\n",
		"pwsh":   "$env:A = 'it''s $1'\n$env:B = ''\n",
		"github": "A=it's $1\nB=\n",
	} {
		tk.Equal(t, shell, tk.Must(shellenv.Format(shell, variables)), want)
	}
}

func TestALineBreakCannotAddAVariableOnGitHub(t *testing.T) {
	_, err := shellenv.Format("github", []shellenv.Variable{{Name: "A", Value: "a\nB=b"}})
	tk.Is(t, err, fault.ErrInvalid, "A has a line break")
}

func TestAnUnknownShellIsRefused(t *testing.T) {
	_, err := shellenv.Format("fish", []shellenv.Variable{{Name: "A"}})
	tk.Is(t, err, fault.ErrInvalid, `"fish" is not a shell`)
}

// trusting makes a file of roots the one that is trusted now, and returns the file of a private authority.
func trusting(t *testing.T) (caFile string) {
	t.Setenv(shellenv.TrustVariable, tk.WriteFile(t, filepath.Join(t.TempDir(), "roots.pem"), "roots"))
	return tk.WriteFile(t, filepath.Join(t.TempDir(), "ca.pem"), "private")
}

func TestTheTrustBundleKeepsWhatWasTrusted(t *testing.T) {
	path := tk.Must(shellenv.TrustBundle(trusting(t), t.TempDir()))
	tk.Equal(t, "the bundle", string(tk.Must(os.ReadFile(path))), "roots\nprivate")
}

func TestTheTrustBundleDoesNotGrowWhenItIsAlreadyInUse(t *testing.T) {
	caFile, dir := trusting(t), t.TempDir()
	first := tk.Must(shellenv.TrustBundle(caFile, dir))
	t.Setenv(shellenv.TrustVariable, first)
	tk.Equal(t, "the second path", tk.Must(shellenv.TrustBundle(caFile, dir)), first)
}

func TestADamagedTrustBundleIsWrittenAgain(t *testing.T) {
	caFile, dir := trusting(t), t.TempDir()
	tk.WriteFile(t, tk.Must(shellenv.TrustBundle(caFile, dir)), "ro")
	path := tk.Must(shellenv.TrustBundle(caFile, dir))
	tk.Equal(t, "the bundle", string(tk.Must(os.ReadFile(path))), "roots\nprivate")
}

func TestAMissingCAFileIsNamed(t *testing.T) {
	_, err := shellenv.TrustBundle(filepath.Join(t.TempDir(), "none.pem"), t.TempDir())
	tk.Is(t, err, fs.ErrNotExist, "none.pem")
}
