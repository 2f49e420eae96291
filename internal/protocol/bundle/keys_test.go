package bundle_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"aead.dev/minisign"

	"github.com/planton-mirror/planton-mirror/internal/protocol/bundle"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestAKeysPasswordMayBeInAFile(t *testing.T) {
	name := filepath.Join(t.TempDir(), "site")
	t.Setenv(bundle.PasswordVariable, "")
	t.Setenv(bundle.PasswordVariable+"_FILE", tk.WriteFile(t, name+".password", "correct horse \n"))
	id := tk.Must(bundle.GenerateKey(name))

	t.Setenv(bundle.PasswordVariable, "correct horse ")
	t.Setenv(bundle.PasswordVariable+"_FILE", "")
	key := tk.Must(bundle.LoadPrivateKey(name + ".key"))
	tk.Equal(t, "the key's id", fmt.Sprintf("%016X", key.ID()), id)
	tk.Equal(t, "encrypted", minisign.IsEncrypted(tk.Must(os.ReadFile(name+".key"))), true)
}
