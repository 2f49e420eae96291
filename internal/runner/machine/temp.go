package machine

import (
	"fmt"
	"os"
	"runtime"
)

// longestSocketParent leaves room for a folder and a name: a socket's path is limited to about 100 bytes.
const longestSocketParent = 70

// MakeTempDir makes a private temporary folder, which the caller removes.
func MakeTempDir() (string, error) {
	dir, err := os.MkdirTemp("", "planton-")
	if err != nil {
		return "", fmt.Errorf("make a temporary folder: %w; set %s to a folder that you can write", err, tempVariable())
	}
	return dir, nil
}

// MakeSocketDir is MakeTempDir for a folder whose path is short enough to hold a socket.
func MakeSocketDir() (string, error) {
	if len(os.TempDir()) <= longestSocketParent || runtime.GOOS == "windows" {
		return MakeTempDir()
	}
	dir, err := os.MkdirTemp("/tmp", "planton-")
	if err != nil {
		return "", fmt.Errorf("make a folder for a socket: %w; set TMPDIR to a folder that you can write, "+
			"with a path of at most %d bytes", err, longestSocketParent)
	}
	return dir, nil
}

func tempVariable() string {
	if runtime.GOOS == "windows" {
		return "TMP"
	}
	return "TMPDIR"
}
