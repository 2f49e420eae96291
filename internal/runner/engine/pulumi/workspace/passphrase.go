package workspace

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

const (
	passphraseVariable     = "PULUMI_CONFIG_PASSPHRASE"
	passphraseFileVariable = "PULUMI_CONFIG_PASSPHRASE_FILE"
)

// HasPassphrase reports whether the environment gives Pulumi one.
func HasPassphrase() bool { return passphraseSource() != "" }

// passphraseSource names the variable that Pulumi takes the passphrase from. It is empty if neither is set.
func passphraseSource() string {
	_, set := os.LookupEnv(passphraseVariable) // an empty passphrase is a passphrase
	if set {
		return passphraseVariable
	}
	if os.Getenv(passphraseFileVariable) != "" {
		return passphraseFileVariable
	}
	return ""
}

func readPassphrase(source string) (string, error) {
	if source == passphraseVariable {
		return os.Getenv(source), nil
	}
	text, err := os.ReadFile(os.Getenv(source))
	if err != nil {
		return "", fault.Invalid("%s must name a file that holds the passphrase: %w", source, err)
	}
	return strings.TrimSpace(string(text)), nil
}

// CheckPassphrase refuses a passphrase that is not the stack's, for the operations in which
// Pulumi does not. To give none is allowed: a stack whose passphrase is lost must be removable.
func (w *Workspace) CheckPassphrase(state StateSecrets) error {
	source := passphraseSource()
	if source == "" || state.Type != passphraseProvider {
		return nil
	}
	passphrase, err := readPassphrase(source)
	if err != nil {
		return err
	}
	correct, err := unlocks(passphrase, state.State.Salt)
	if err != nil {
		return fmt.Errorf("cannot check the passphrase of the stack %s: %w; unset %s to go on without it",
			w.stack, err, source)
	}
	if !correct {
		return fault.Refused("incorrect passphrase for the stack %s: correct %s, or unset it to go on without it",
			w.stack, source)
	}
	return nil
}

var errUnknownSalt = errors.New("its salt is not of a known form")

// unlocks reports whether a salt was made with a passphrase. Pulumi's salt is
// v1:SALT:v1:NONCE:SEALED, where SEALED is a fixed word under AES-256-GCM.
func unlocks(passphrase, salt string) (bool, error) {
	const rounds, keyBytes = 1_000_000, 32
	fields := strings.Split(salt, ":")
	if len(fields) != 5 || fields[0] != "v1" || fields[2] != "v1" {
		return false, errUnknownSalt
	}
	seed, seedErr := base64.StdEncoding.DecodeString(fields[1])
	nonce, nonceErr := base64.StdEncoding.DecodeString(fields[3])
	sealed, sealedErr := base64.StdEncoding.DecodeString(fields[4])
	if seedErr != nil || nonceErr != nil || sealedErr != nil {
		return false, errUnknownSalt
	}
	key, err := pbkdf2.Key(sha256.New, passphrase, seed, rounds, keyBytes)
	if err != nil {
		return false, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return false, err
	}
	gcm, err := cipher.NewGCM(block)
	if err != nil {
		return false, err
	}
	if len(nonce) != gcm.NonceSize() {
		return false, errUnknownSalt
	}
	_, err = gcm.Open(nil, nonce, sealed, nil)
	return err == nil, nil
}
