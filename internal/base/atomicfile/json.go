package atomicfile

import (
	"encoding/json"
	"io/fs"
)

// WriteJSON is WriteBytes for a value, as JSON.
func WriteJSON[T any](path string, perm fs.FileMode, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return WriteBytes(path, perm, data)
}
