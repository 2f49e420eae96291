package machine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// SecretFile makes dir/name, from which this user's child processes can read data until remove is called.
// It replaces whatever a killed run left there, so the caller must have dir to itself.
//
// On Linux the name is a link to this process's memory, and not even a kill leaves the data on a disk.
// Where that cannot be, it is a file that only its owner can read.
func SecretFile(dir, name string, data []byte) (path string, remove func(), err error) {
	path, err = filepath.Abs(filepath.Join(dir, name))
	if err != nil {
		return "", nil, err
	}
	// A link that was left may by now lead into another process, so nothing is ever written through one.
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", nil, fmt.Errorf("replace what an earlier run left: %w", err)
	}

	if memory, ok := linkToMemory(path, data); ok {
		return path, func() {
			os.Remove(path)
			memory.Close()
		}, nil
	}

	if err := writePrivate(path, data); err != nil {
		return "", nil, err
	}
	return path, func() { os.Remove(path) }, nil
}

func writePrivate(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err := errors.Join(err, file.Close()); err != nil {
		os.Remove(path)
		return err
	}
	return nil
}
