package bundle

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"

	"aead.dev/minisign"

	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// PasswordVariable holds the password of a private key that has one.
const PasswordVariable = "PLANTON_MIRROR_KEY_PASSWORD"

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
	secret, err := private.MarshalText()
	if password := os.Getenv(PasswordVariable); password != "" {
		secret, err = minisign.EncryptKey(password, private)
	}
	text, textErr := public.MarshalText()
	if err = cmp.Or(err, textErr); err != nil {
		return "", err
	}
	return fmt.Sprintf("%016X", public.ID()), errors.Join(atomicfile.WriteBytes(name+".key", 0o600, append(secret, '\n')), atomicfile.WriteBytes(name+".pub", 0o644, append(text, '\n')))
}

// LoadPrivateKey reads a signing key.
func LoadPrivateKey(path string) (key minisign.PrivateKey, err error) {
	data, err := os.ReadFile(path)
	if err == nil && minisign.IsEncrypted(data) {
		key, err = minisign.DecryptKey(os.Getenv(PasswordVariable), data)
	} else if err == nil {
		err = key.UnmarshalText(data)
	}
	if err != nil {
		return key, fault.Invalid("%s is not a usable private key (%w); make one with 'planton-mirror keygen', and put any password in %s", path, err, PasswordVariable)
	}
	return key, nil
}

// Keys are the public keys that are trusted.
type Keys []minisign.PublicKey

// LoadKeys reads public key files.
func LoadKeys(paths []string) (keys Keys, err error) {
	for _, path := range paths {
		key, err := minisign.PublicKeyFromFile(path)
		if err != nil {
			return nil, fault.Invalid("%s is not a public key (%w); it is the .pub file from 'planton-mirror keygen'", path, err)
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
	if s.UnmarshalText(signature) != nil || s.UntrustedComment != signatureComment {
		return fault.Corrupt("the bundle's signature is damaged")
	}
	for _, key := range keys {
		if key.ID() == s.KeyID && minisign.Verify(key, inventory, signature) {
			return nil
		} else if key.ID() == s.KeyID {
			return fault.Corrupt("the bundle's inventory does not match its signature: it was damaged or changed")
		}
	}
	return fault.Refused("the bundle is signed with the unknown key %016X: if it is yours, trust its .pub file with --trust-key", s.KeyID)
}
