package mirror

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

// diskOfInodes has room for that many files. With zero it has no limit, and reports no inodes.
func diskOfInodes(t *testing.T, inodes int) string {
	return tmpfs(t, fmt.Sprintf("size=50m,nr_inodes=%d", inodes))
}

// takeAllInodes fills a disk with empty files, as another program would.
func takeAllInodes(disk string) {
	for {
		f, err := os.CreateTemp(disk, "other")
		if err != nil {
			return
		}
		f.Close()
	}
}

// fetchUntilRefused returns what the mirror took, and the file that it did not.
func (r *rig) fetchUntilRefused() (held []item, refused item) {
	for n := 0; ; n++ {
		i := r.plainFile(n, 100)
		if r.do("GET", i.resolve(), nil).status != 200 {
			return held, i
		}
		held = append(held, i)
	}
}

func TestAStoreThatUsesUpTheInodesIsNotReadyUntilCollected(t *testing.T) {
	r := start(t, nil, "data-dir", diskOfInodes(t, 200))
	_, refused := r.fetchUntilRefused()
	tk.Contains(t, string(r.want(503, "/readyz").body), "inodes")
	tk.Must(r.try("gc", collectAll))
	r.want(200, "/readyz")
	r.serves(refused.download(), refused.original)
}

func TestALackOfInodesStopsNeitherBlockNorGCNorARestart(t *testing.T) {
	disk := diskOfInodes(t, 120)
	r := start(t, nil, "data-dir", disk)
	held, _ := r.fetchUntilRefused()
	takeAllInodes(disk)
	r.decide(wire.Event{Kind: wire.Block, Subject: held[0].String(), Reason: "test"})
	r.stop()
	r.open()
	r.serves(held[1].download(), held[1].original)
	tk.Must(r.try("gc", collectAll))
	for _, i := range held {
		tk.Equal(t, "objects left", len(r.objects(i, "")), 0)
	}
}

func TestTheCacheGivesWayToFreeInodes(t *testing.T) {
	disk := diskOfInodes(t, 200)
	r := start(t, nil, append(onS3(t), "data-dir", disk)...)
	r.servesAll(r.plainFiles(250, 100), item.download, originalOf)
	r.want(200, "/readyz")
	takeAllInodes(disk)
	before := r.cacheFiles()
	tk.Eventually(t, "the cache has shrunk", func() bool { return r.cacheFiles() < before })
}

func TestADiskThatCountsNoInodesIsNotFull(t *testing.T) {
	r := start(t, nil, "data-dir", diskOfInodes(t, 0))
	r.held("v1/a", tk.Data(1, 1000))
	r.idle()
	r.want(200, "/readyz")
	tk.Equal(t, "something is cached", r.cacheFiles() > 0, true)
}

func TestGCWithNoRoomDoesNotAdviseGC(t *testing.T) {
	disk := diskOfInodes(t, 120)
	r := start(t, nil, "data-dir", disk)
	r.fetchUntilRefused()
	for _, file := range tk.Must(filepath.Glob(r.dir("reserve*", "*"))) {
		tk.OK(t, os.Remove(file))
	}
	takeAllInodes(disk)
	_, err := r.try("gc", collectAll)
	tk.Is(t, err, artifact.ErrUnavailable, "inodes")
	tk.Lacks(t, err.Error(), "run planton-mirror gc")
}

func TestReadinessAgreesWithMissesThatRanOutOfInodes(t *testing.T) {
	r := start(t, nil, "data-dir", diskOfInodes(t, 120))
	items := r.plainFiles(30, 100)
	var asking sync.WaitGroup
	for _, i := range items {
		asking.Go(func() { r.do("GET", i.resolve(), nil) })
	}
	asking.Wait()
	r.want(503, "/readyz")
	takeAllInodes(r.dir())
	r.decide(wire.Event{Kind: wire.Block, Subject: items[0].String(), Reason: "test"})
	tk.Must(r.try("gc", collectAll))
}
