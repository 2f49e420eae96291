package filecache

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	"github.com/planton-mirror/planton-mirror/internal/codec/verify"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

// limit is the size of every test's cache.
const limit = 100

func openAt(dir string) *Cache { return tk.Must(Disks{}.Open(dir, limit, NewChecker())) }

func newCache(t *testing.T) *Cache { return openAt(t.TempDir()) }

func filler(size int) []byte { return bytes.Repeat([]byte("x"), size) }

func put(t *testing.T, c *Cache, key string, size int) {
	t.Helper()
	tk.OK(t, c.Put(t.Context(), key, int64(size), func(w io.Writer) (artifact.Blob, error) {
		_, err := w.Write(filler(size))
		return verify.Bytes(filler(size)), err
	}))
}

func get(t *testing.T, c *Cache, key string) *File {
	t.Helper()
	f, ok := c.Get(key)
	if !ok {
		t.Fatalf("got a miss for %s, want a hit", key)
	}
	return f
}

// files returns the keys of the files in the cache's folder, in order of name.
func files(c *Cache) string {
	var keys []string
	for _, file := range tk.Must(os.ReadDir(c.dir)) {
		key, _, _ := strings.Cut(file.Name(), "@")
		keys = append(keys, key)
	}
	slices.Sort(keys)
	return strings.Join(keys, " ")
}

func pathOf(c *Cache, key string) string {
	return tk.Must(filepath.Glob(filepath.Join(c.dir, key+"@*")))[0]
}

// spoil changes a file's first byte, and moves its time by shift.
func spoil(t *testing.T, path string, shift time.Duration) {
	modified := tk.Must(os.Stat(path)).ModTime()
	data := tk.Must(os.ReadFile(path))
	data[0]++
	tk.WriteFile(t, path, data)
	tk.OK(t, os.Chtimes(path, time.Time{}, modified.Add(shift)))
}

func TestWhatWasPutComesBack(t *testing.T) {
	c := newCache(t)
	put(t, c, "a", 3)
	f := get(t, c, "a")
	defer f.Close()
	tk.Equal(t, "the bytes", string(tk.Must(io.ReadAll(f))), "xxx")
	tk.Equal(t, "bytes used", c.Used(), 3)
}

func TestAFillThatFailsLeavesNothing(t *testing.T) {
	c, broken := newCache(t), errors.New("broken")
	err := c.Put(t.Context(), "a", 10, func(w io.Writer) (artifact.Blob, error) {
		tk.Must(w.Write(filler(5)))
		return artifact.Blob{}, broken
	})
	tk.Is(t, err, broken)
	tk.Equal(t, "files", files(c), "")
	tk.Equal(t, "bytes used", c.Used(), 0)
}

func TestAKeyKeepsItsFirstFile(t *testing.T) {
	c := newCache(t)
	put(t, c, "a", 10)
	put(t, c, "a", 20)
	tk.Equal(t, "files", files(c), "a")
	tk.Equal(t, "bytes used", c.Used(), 10)
}

func TestTheLeastRecentlyUsedGoesFirst(t *testing.T) {
	c := newCache(t)
	put(t, c, "a", 40)
	put(t, c, "b", 40)
	get(t, c, "a").Close()
	put(t, c, "c", 40)
	tk.Equal(t, "files", files(c), "a c")
}

func TestAnOpenFileIsNotEvicted(t *testing.T) {
	c := newCache(t)
	put(t, c, "a", 40)
	defer get(t, c, "a").Close()
	put(t, c, "b", 40)
	put(t, c, "c", 40)
	tk.Equal(t, "files", files(c), "a c")
}

func TestAFileLargerThanTheCacheStaysOnlyWhileItIsExpected(t *testing.T) {
	c := newCache(t)
	put(t, c, "small", 40)
	done := c.Expect("large")
	put(t, c, "large", 2*limit)
	tk.Equal(t, "files while it is expected", files(c), "large small")
	done()
	tk.Equal(t, "files afterwards", files(c), "small")
}

func TestADamagedFileIsDroppedAsAMiss(t *testing.T) {
	c := newCache(t)
	put(t, c, "a", 10)
	spoil(t, pathOf(c, "a"), time.Second)
	_, hit := c.Get("a")
	tk.Equal(t, "a hit", hit, false)
	tk.Equal(t, "files", files(c), "")
	tk.Equal(t, "bytes used", c.Used(), 0)
}

func TestARestartKeepsEntriesAndRemovesTheRest(t *testing.T) {
	c := newCache(t)
	put(t, c, "a", 10)
	tk.WriteFile(t, filepath.Join(c.dir, "unfinished"), "x")
	c = openAt(c.dir)
	get(t, c, "a").Close()
	tk.Equal(t, "files", files(c), "a")
}

func TestARestartHashesEachFileAgain(t *testing.T) {
	c := newCache(t)
	put(t, c, "a", 10)
	spoil(t, pathOf(c, "a"), 0)
	_, hit := openAt(c.dir).Get("a")
	tk.Equal(t, "a hit", hit, false)
}

func TestARestartWithALowerLimitKeepsTheNewest(t *testing.T) {
	c := newCache(t)
	put(t, c, "a", 40)
	put(t, c, "b", 40)
	tk.OK(t, os.Chtimes(pathOf(c, "b"), time.Time{}, time.Unix(1, 0)))
	tk.Equal(t, "files", files(tk.Must(Disks{}.Open(c.dir, 50, NewChecker()))), "a")
}

func TestAFileIsDoubtedAtMostOnceInTenSeconds(t *testing.T) {
	checker := NewChecker()
	checker.Clock = &clock.Clock{}
	path := tk.WriteFile(t, filepath.Join(t.TempDir(), "a"), filler(10))
	f := tk.Must(checker.Open(path, verify.Bytes(filler(10))))
	defer f.Close()
	checker.Clock.Advance(5 * time.Second)
	tk.Equal(t, "doubted before", checker.Doubt(f), false)
	checker.Clock.Advance(5 * time.Second)
	tk.Equal(t, "doubted after", checker.Doubt(f), true)
}

func TestDoubtFindsDamageThatChangedNeitherSizeNorTime(t *testing.T) {
	c := newCache(t)
	put(t, c, "a", 10)
	spoil(t, pathOf(c, "a"), 0)
	f := get(t, c, "a") // it is not read for each use
	c.checker.Doubt(f)
	f.Close()
	_, hit := c.Get("a")
	tk.Equal(t, "a hit", hit, false)
}

func TestAFileOfAnotherSizeIsCorrupt(t *testing.T) {
	checker := NewChecker()
	path := tk.WriteFile(t, filepath.Join(t.TempDir(), "a"), filler(10))
	tk.Must(checker.Open(path, verify.Bytes(filler(10)))).Close()
	_, err := checker.Open(path, verify.Bytes(filler(11)))
	tk.Is(t, err, artifact.ErrCorrupt)
}
