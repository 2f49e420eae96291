package bundle

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"slices"

	"aead.dev/minisign"

	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	"github.com/planton-mirror/planton-mirror/internal/base/textfile"
)

// PasswordVariable holds the password of a private key that has one.
const PasswordVariable = "PLANTON_MIRROR_KEY_PASSWORD"

// passwordFileVariable names a file that holds it.
const passwordFileVariable = PasswordVariable + "_FILE"

func keyPassword() (string, error) {
	password, path := os.Getenv(PasswordVariable), os.Getenv(passwordFileVariable)
	if path == "" {
		return password, nil
	}
	if password != "" {
		return "", fault.Invalid("%s and %s are both set: keep one", PasswordVariable, passwordFileVariable)
	}
	password, err := textfile.ReadSecret(path)
	if err != nil {
		return "", fmt.Errorf("%s: %w", passwordFileVariable, err)
	}
	return password, nil
}

const signatureComment = "signature of a planton-mirror bundle"

// GenerateKey writes NAME.key and NAME.pub in minisign's formats, and never over existing files.
func GenerateKey(name string) (id string, err error) {
	for _, file := range []string{name + ".key", name + ".pub"} {
		if _, err := os.Lstat(file); err == nil {
			return "", fault.Invalid("%s exists, and a key is never overwritten: choose another name", file)
		}
	}
	public, private, err := minisign.GenerateKey(rand.Reader)
	if err != nil {
		return "", err
	}
	privateText, err := encodePrivateKey(private)
	if err != nil {
		return "", err
	}
	publicText, err := public.MarshalText()
	if err != nil {
		return "", err
	}
	if err := atomicfile.WriteBytes(name+".key", 0o600, append(privateText, '\n')); err != nil {
		return "", err
	}
	if err := atomicfile.WriteBytes(name+".pub", 0o644, append(publicText, '\n')); err != nil {
		return "", err
	}
	return fmt.Sprintf("%016X", public.ID()), nil
}

func encodePrivateKey(key minisign.PrivateKey) ([]byte, error) {
	password, err := keyPassword()
	if err != nil {
		return nil, err
	}
	if password != "" {
		return minisign.EncryptKey(password, key)
	}
	return key.MarshalText()
}

// LoadPrivateKey reads a signing key.
func LoadPrivateKey(path string) (minisign.PrivateKey, error) {
	password, err := keyPassword()
	if err != nil {
		return minisign.PrivateKey{}, err
	}
	key, err := readPrivateKey(path, password)
	if err != nil {
		const format = "%s is not a usable private key (%w); " +
			"make one with 'planton-mirror keygen', and put any password in %s"
		return key, fault.Invalid(format, path, err, PasswordVariable)
	}
	return key, nil
}

func readPrivateKey(path, password string) (key minisign.PrivateKey, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return key, err
	}
	if minisign.IsEncrypted(data) {
		return minisign.DecryptKey(password, data)
	}
	err = key.UnmarshalText(data)
	return key, err
}

// Keys are the public keys that are trusted.
type Keys []minisign.PublicKey

// LoadKeys reads public key files.
func LoadKeys(paths []string) (keys Keys, err error) {
	for _, path := range paths {
		key, err := minisign.PublicKeyFromFile(path)
		if err != nil {
			const format = "%s is not a public key (%w); it is the .pub file from 'planton-mirror keygen'"
			return nil, fault.Invalid(format, path, err)
		}
		keys = append(keys, key)
	}
	return keys, nil
}

func sign(key minisign.PrivateKey, inventory []byte) []byte {
	r := minisign.NewReader(bytes.NewReader(inventory))
	_, _ = io.Copy(io.Discard, r) // reading memory does not fail
	return r.SignWithComments(key, "bundle "+idOf(inventory), signatureComment)
}

func (keys Keys) verify(inventory, signature []byte) error {
	var s minisign.Signature
	if err := s.UnmarshalText(signature); err != nil || s.UntrustedComment != signatureComment {
		return fault.Corrupt("the bundle's signature is damaged")
	}
	i := slices.IndexFunc(keys, func(key minisign.PublicKey) bool { return key.ID() == s.KeyID })
	if i < 0 {
		const format = "the bundle is signed with the unknown key %016X: " +
			"if it is yours, trust its .pub file with --trust-key"
		return fault.Refused(format, s.KeyID)
	}
	if !minisign.Verify(keys[i], inventory, signature) {
		return fault.Corrupt("the bundle's inventory does not match its signature: it was damaged or changed")
	}
	return nil
}
