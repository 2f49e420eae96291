package machine

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/planton-mirror/planton-mirror/internal/base/filelock"
)

// A stage is a hidden folder beside its destination, in which that is put together under the lock DESTINATION.lock.
// Pulumi deletes folders named *.tmp<digits>, and ignores those with a leading dot.
const (
	stagePrefix = ".planton-"
	stageSuffix = "-stage"
)

// Stage returns the stage of a folder whose lock the caller holds.
// It removes those beside it that a killed run has left.
func Stage(destination string) string {
	parent := filepath.Dir(destination)
	entries, _ := os.ReadDir(parent) // using the stage reports a folder that cannot be read
	for _, entry := range entries {
		name, hasPrefix := strings.CutPrefix(entry.Name(), stagePrefix)
		name, hasSuffix := strings.CutSuffix(name, stageSuffix)
		if !hasPrefix || !hasSuffix {
			continue
		}
		if unlock, _ := filelock.Try(filepath.Join(parent, name+".lock")); unlock != nil {
			os.RemoveAll(filepath.Join(parent, entry.Name()))
			unlock()
		}
	}
	return filepath.Join(parent, stagePrefix+filepath.Base(destination)+stageSuffix)
}
