package auth

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"
)

// keysFile follows a JSON Web Key Set on disk. Reading it costs less than checking one signature.
type keysFile struct {
	path string

	mu   sync.Mutex
	text []byte
	set  oidc.KeySet
}

// keys implements keySource. While the file is missing or half written, its last keys stay in use.
func (f *keysFile) keys() (oidc.KeySet, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.reload(); err != nil {
		return f.set, fmt.Errorf("%s is not a JSON Web Key Set: %w", f.path, err)
	}
	return f.set, nil
}

func (f *keysFile) reload() error {
	text, err := os.ReadFile(f.path)
	if err != nil {
		return err
	}
	if f.set != nil && bytes.Equal(text, f.text) {
		return nil
	}
	var parsed jose.JSONWebKeySet
	if err := json.Unmarshal(text, &parsed); err != nil {
		return err
	}
	if len(parsed.Keys) == 0 {
		return errors.New("it has no keys")
	}
	set := &oidc.StaticKeySet{}
	for _, key := range parsed.Keys {
		set.PublicKeys = append(set.PublicKeys, key.Key)
	}
	f.text = text
	f.set = set
	return nil
}
