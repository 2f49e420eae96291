package machine

import "os"

// ScratchFile makes an empty [SecretFile] in a folder of its own, for a child process to write.
func ScratchFile(name string) (path string, remove func(), err error) {
	dir, err := MakeTempDir()
	if err != nil {
		return "", nil, err
	}
	path, removeFile, err := SecretFile(dir, name, nil)
	if err != nil {
		os.RemoveAll(dir)
		return "", nil, err
	}
	return path, func() {
		removeFile()
		os.RemoveAll(dir)
	}, nil
}
