package child

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/planton-mirror/planton-mirror/internal/base/atomicfile"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
)

// largestShim tells a CLI from a version manager's shim, whose answer can change under it.
const largestShim = 20 << 20

// PrintedVersion returns what the program at path prints for the argument version.
// It keeps the answer in keptDir, since asking costs as much as all the rest of a warm start.
func PrintedVersion(ctx context.Context, path, keptDir string, env ...string) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	id := verify.Bytes(fmt.Append(nil, path, info.Size(), info.ModTime()))
	keptFile := filepath.Join(keptDir, id.Digest.Hex()[:32])
	if kept, err := os.ReadFile(keptFile); err == nil && len(kept) > 0 {
		return kept, nil
	}
	cmd := exec.CommandContext(ctx, path, "version")
	cmd.Env = Env(env...)
	printed, err := cmd.Output()
	if err == nil && info.Size() > largestShim {
		_ = atomicfile.WriteUnsynced(keptFile, 0o644, printed) // the home may be read-only
	}
	return printed, err
}
