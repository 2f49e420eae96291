package shellenv

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
)

// TrustVariable names the certificates that Pulumi and its providers trust, except on macOS and Windows.
const TrustVariable = "SSL_CERT_FILE"

// systemBundles are where systems keep their roots.
var systemBundles = []string{
	"/etc/ssl/certs/ca-certificates.crt",
	"/etc/pki/tls/certs/ca-bundle.crt",
	"/etc/ssl/ca-bundle.pem",
	"/etc/pki/tls/cacert.pem",
	"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
	"/etc/ssl/cert.pem",
	"/usr/local/etc/ssl/cert.pem",
}

// TrustBundle returns a value for [TrustVariable]: a file in dir that holds what is trusted now, and caFile.
// The variable replaces the system's roots for every program that reads it, so caFile alone would cut off public hosts.
func TrustBundle(caFile, dir string) (string, error) {
	bundle, err := Trusted(caFile)
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256(bundle)
	path := filepath.Join(dir, hex.EncodeToString(sum[:8])+".pem")
	kept, err := os.ReadFile(path)
	if err == nil && bytes.Equal(kept, bundle) {
		return path, nil
	}
	if err := atomicfile.WriteBytes(path, 0o644, bundle); err != nil {
		return "", fmt.Errorf("join the CA file to the system's certificates: %w", err)
	}
	return path, nil
}

// Trusted returns, as PEM, what is trusted now and what caFile holds. caFile may be empty.
func Trusted(caFile string) ([]byte, error) {
	bundle := trustedNow()
	if caFile == "" {
		return bundle, nil
	}
	private, err := os.ReadFile(caFile)
	if err != nil {
		return nil, fmt.Errorf("read the CA file: %w", err)
	}
	if bytes.Contains(bundle, private) {
		return bundle, nil
	}
	return slices.Concat(bundle, []byte("\n"), private), nil
}

func trustedNow() []byte {
	for _, path := range slices.Concat([]string{os.Getenv(TrustVariable)}, systemBundles) {
		data, err := os.ReadFile(path)
		if err == nil {
			return data
		}
	}
	return nil
}
