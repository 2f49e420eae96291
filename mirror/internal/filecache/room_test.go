package filecache

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/fault"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

// moreThanAnyDisk is an exabyte.
const moreThanAnyDisk = 1 << 60

func newTemp(t *testing.T, c *Cache, size int64) *Temp {
	temp := tk.Must(c.NewTemp(t.Context(), Need{Size: size}))
	t.Cleanup(temp.Discard)
	return temp
}

// ask begins a transfer in a synctest bubble, and returns when it has its room or waits for it.
func ask(t *testing.T, c *Cache, size int64) {
	go func() {
		if temp, err := c.NewTemp(t.Context(), Need{Size: size}); err == nil {
			<-t.Context().Done()
			temp.Discard()
		}
	}()
	synctest.Wait()
}

// waitingAfter lets a bubble's time pass, and counts the transfers that still wait.
func waitingAfter(c *Cache, d time.Duration) int64 {
	time.Sleep(d)
	synctest.Wait()
	return c.Waiting()
}

func TestTransfersGetRoomInTheOrderInWhichTheyAsk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCache(t)
		first := newTemp(t, c, 60)
		ask(t, c, 60)
		ask(t, c, 10) // it would fit now
		tk.Equal(t, "waiting", c.Waiting(), 2)
		first.Discard()
		tk.Equal(t, "waiting once there is room", waitingAfter(c, 0), 0)
	})
}

func TestAWaitEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCache(t)
		newTemp(t, c, limit)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := c.NewTemp(ctx, Need{Size: 1})
		tk.Is(t, err, context.DeadlineExceeded)
		tk.Equal(t, "waiting", c.Waiting(), 0)
	})
}

func TestATransferWaitsASecondForRoomThatIsParked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCache(t)
		newTemp(t, c, limit).Park()
		ask(t, c, 10)
		tk.Equal(t, "waiting just before", waitingAfter(c, 900*time.Millisecond), 1)
		tk.Equal(t, "waiting just after", waitingAfter(c, 200*time.Millisecond), 0)
	})
}

func TestATransferWaitsTenMinutesForRoomThatIsInUse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCache(t)
		newTemp(t, c, limit)
		ask(t, c, 10)
		tk.Equal(t, "waiting just before", waitingAfter(c, 10*time.Minute-time.Second), 1)
		tk.Equal(t, "waiting just after", waitingAfter(c, 2*time.Second), 0)
	})
}

func TestATransferGivesUpAfterThirtySecondsOfDeadlockOverTheDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCache(t)
		most := c.disk.measure().Free / 4 * 3 // it is only promised, never written
		newTemp(t, c, most).Park()
		var err error
		go func() { _, err = c.NewTemp(t.Context(), Need{Size: most}) }()
		tk.Equal(t, "waiting just before", waitingAfter(c, 29*time.Second), 1)
		tk.Equal(t, "waiting just after", waitingAfter(c, 2*time.Second), 0)
		tk.Is(t, err, fault.ErrFull, "transfers in progress")
	})
}

func TestFilesLargerThanTheCacheGoOneAtATimeAndHoldUpNoOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCache(t)
		newTemp(t, c, 2*limit)
		ask(t, c, 2*limit)
		ask(t, c, 10)
		tk.Equal(t, "waiting", c.Waiting(), 1)
	})
}

func TestAFileOfUnknownLengthDoesNotEmptyTheCache(t *testing.T) {
	c := newCache(t)
	put(t, c, "a", 40)
	temp := newTemp(t, c, -1)
	for range 20 {
		tk.Must(temp.Write(filler(10)))
	}
	tk.Equal(t, "still cached", c.Has("a"), true)
}

func TestWhatTheDiskCannotHoldIsRefusedAtOnce(t *testing.T) {
	c := newCache(t)
	_, err := c.NewTemp(t.Context(), Need{Size: moreThanAnyDisk})
	tk.Is(t, err, fault.ErrFull, "1.0 EiB needed", "--data-dir")
	tk.OK(t, c.Ready()) // one outsize asset takes no replica out of service
}

func TestAFollowerReadsAlongAndHoldsTheRoom(t *testing.T) {
	c := newCache(t)
	temp := newTemp(t, c, 10)
	follower := tk.Must(temp.Follow())
	tk.Must(temp.Write(filler(3)))
	temp.Discard()
	tk.Equal(t, "the bytes", string(tk.Must(io.ReadAll(follower))), "xxx")
	tk.Equal(t, "bytes used", c.Used(), 3)
	follower.Close()
	tk.Equal(t, "bytes used once it has gone", c.Used(), 0)
	_, err := temp.Follow()
	tk.Is(t, err, os.ErrNotExist)
}

func TestAnOfferTakesNoRoomThatATransferHas(t *testing.T) {
	c := newCache(t)
	temp := newTemp(t, c, 80)
	tk.Is(t, c.Offer("a", bytes.NewReader(filler(30))), ErrDisk, "no room to spare")
	temp.Discard()
	tk.OK(t, c.Offer("a", bytes.NewReader(filler(30))))
	tk.Equal(t, "files", files(c), "a")
}

func TestACopyIsGivenUpAtHalfTheCacheWithNoError(t *testing.T) {
	c := newCache(t)
	spare := c.NewCopy(0)
	tk.Must(spare.Write(filler(limit / 2)))
	tk.Equal(t, "bytes used at half", c.Used(), limit/2)
	tk.Equal(t, "bytes accepted", tk.Must(spare.Write(filler(1))), 1)
	tk.Equal(t, "the file", spare.Temp(), nil)
	tk.Equal(t, "files", files(c), "")
}

func TestAWriteThatFindsTheDiskFullEmptiesTheCacheAndRunsAgain(t *testing.T) {
	c := newCache(t)
	put(t, c, "a", 10)
	tk.OK(t, c.disk.Store(t.Context(), Content, 1, func() error {
		if c.Has("a") {
			return fault.ErrFull
		}
		return nil
	}))
}

func TestOnlyAVitalWriteIsTriedWithNoRoomInSight(t *testing.T) {
	disk := newCache(t).disk
	write := func() error { return nil }
	tk.Is(t, disk.Store(t.Context(), Content, moreThanAnyDisk, write), fault.ErrFull)
	tk.Is(t, disk.Store(t.Context(), Mark, moreThanAnyDisk, write), fault.ErrFull)
	tk.OK(t, disk.Store(t.Context(), Vital, moreThanAnyDisk, write))
}

func TestContentMayNotSpendTheReserve(t *testing.T) {
	disk := newCache(t).disk
	reserve := tk.WriteFile(t, filepath.Join(t.TempDir(), "reserve"), filler(reserveSize))
	disk.KeepReserve(reserve)
	leftAfter := func(rank Rank) int64 {
		tk.Is(t, disk.Store(t.Context(), rank, 0, func() error { return fault.ErrFull }), fault.ErrFull)
		return tk.Must(os.Stat(reserve)).Size()
	}
	tk.Equal(t, "the reserve after content", leftAfter(Content), reserveSize)
	tk.Equal(t, "the reserve after a record", leftAfter(Vital), reserveSize-reserveStep)
}
