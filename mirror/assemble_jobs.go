package mirror

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	"github.com/planton-mirror/planton-mirror/mirror/internal/jobs"
)

func (a *assembly) makeJobs() {
	a.jobs = jobs.New(jobs.Options{
		Store:     a.blobs.Store,
		Group:     a.group,
		Log:       a.log,
		Replica:   replicaName(a.config.DataDir),
		Perform:   a.upkeep.Run,
		Schedules: a.upkeep.Schedules,
		Born:      birthOf(a.storeID),
	})
}

// replicaName tells servers on one machine apart by their data directories, which no two can share.
func replicaName(dataDir string) string {
	host, _ := os.Hostname() // a name without it still serves
	dir, _ := filepath.Abs(dataDir)
	sum := sha256.Sum256([]byte(dir))
	return fmt.Sprintf("%s/%x", host, sum[:3])
}

// birthOf returns the time that a store's id begins with. It is zero if there is none.
func birthOf(storeID string) time.Time {
	stamp, _, _ := strings.Cut(storeID, "-")
	born, _ := wire.ParseStamp(stamp)
	return born
}
