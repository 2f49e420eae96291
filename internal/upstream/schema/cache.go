package schema

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"os"
	"slices"

	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
)

// extract is the little of a binary or a catalog bundle that a schema is made from.
type extract struct {
	Files descriptors
	// Variables are the input variables whose names a binary holds.
	Variables []string
	// Planton says that it was built from Planton's API, whether or not any input message was found.
	Planton bool
}

// cacheVersion starts a cached extract, followed by its SHA-256. Changing it makes old ones be made again.
const cacheVersion = "planton-schema-2\n"

// cached returns the extract in the file at path if that is sound, and otherwise makes it.
// An empty path keeps nothing.
func cached(path string, build func() (extract, error)) (extract, error) {
	if e, ok := readExtract(path); ok {
		return e, nil
	}
	e, err := build()
	if err != nil || path == "" {
		return e, err
	}
	body, err := json.Marshal(e)
	if err != nil {
		return e, err
	}
	sum := sha256.Sum256(body)
	kept := slices.Concat([]byte(cacheVersion), sum[:], body)
	_ = atomicfile.WriteBytes(path, 0o644, kept) // the home may be read-only
	return e, nil
}

func readExtract(path string) (e extract, sound bool) {
	kept, _ := os.ReadFile(path) // there may be none
	rest, ok := bytes.CutPrefix(kept, []byte(cacheVersion))
	if !ok || len(rest) < sha256.Size {
		return extract{}, false
	}
	sum, body := [sha256.Size]byte(rest), rest[sha256.Size:]
	if sha256.Sum256(body) != sum || json.Unmarshal(body, &e) != nil {
		return extract{}, false
	}
	return e, true
}
