package textfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
)

// maxSecret is far above any token, and keeps a wrong path from filling memory.
const maxSecret = 64 << 10

// ReadSecret returns the one line that a file holds, without its line ending.
// No error shows the file's text, nor a path that leads nowhere, which may be a secret given in its place.
func ReadSecret(path string) (string, error) {
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrPermission) {
		return "", fault.Invalid("%s cannot be read: check its owner and its mode", path)
	}
	if err != nil {
		return "", fault.Invalid("there is no such file: give the path of one that holds the secret")
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(NewReader(f), maxSecret+1))
	if err != nil {
		return "", fault.Invalid("%w", err)
	}
	secret := strings.TrimRight(string(data), "\r\n")
	switch {
	case strings.TrimSpace(secret) == "":
		return "", fault.Invalid("%s is empty", path)
	case len(data) > maxSecret || strings.ContainsFunc(secret, unicode.IsControl):
		return "", fault.Invalid("%s must hold the secret alone, on one line", path)
	}
	return secret, nil
}

// ReadToken is ReadSecret for what travels in a header, where spaces around it would be lost.
func ReadToken(path string) (string, error) {
	secret, err := ReadSecret(path)
	return strings.TrimSpace(secret), err
}
