package activity

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/protocol/wire"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

// flood has each of some addresses be refused for a number of distinct names.
func flood(l *Log, addresses, names int) {
	for address := range addresses {
		for name := range names {
			l.AddRefusal(wire.Entry{Actor: "anonymous", Address: strconv.Itoa(address), Subject: strconv.Itoa(name)})
		}
	}
}

// tally takes the batch in hand, and returns how many entries it has and how many events those count.
func tally(l *Log) (entries, events int) {
	for _, o := range l.takeEntries() {
		entries++
		events += o.count
	}
	return entries, events
}

func TestOneCallersFloodHidesNobodyElse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := New(nil, nil)
		flood(l, 1, 5000)
		other := wire.Entry{Actor: "token:ci", Action: "refused", Subject: "a name"}
		l.AddRefusal(other)
		tk.Equal(t, "the other caller's entry", l.entries[other].count, 1)
		entries, events := tally(l)
		tk.Equal(t, "entries", entries, callerBurst+2)
		tk.Equal(t, "events", events, 5001)
	})
}

func TestARepeatedRefusalCostsOneEntry(t *testing.T) {
	l := New(nil, nil)
	for range 10 * callerBurst {
		flood(l, 1, 1)
	}
	entries, events := tally(l)
	tk.Equal(t, "entries", entries, 1)
	tk.Equal(t, "events", events, 10*callerBurst)
}

func TestAFloodFromManyAddressesIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := New(nil, nil)
		flood(l, 5000, 2)
		entries, events := tally(l)
		tk.Equal(t, "entries", entries, allBurst+maxCounted+1)
		tk.Equal(t, "events", events, 10_000)

		time.Sleep(10 * allPause)
		flood(l, 5000, 2)
		entries, _ = tally(l)
		tk.Equal(t, "entries after a pause", entries, 10+maxCounted+1)
	})
}

func TestRefusalsLeaveRoomWhileTheStoreIsAway(t *testing.T) {
	l := New(nil, nil)
	for i := range maxPending / 2 {
		l.Add(wire.Entry{Action: "fetch", Subject: strconv.Itoa(i)})
	}
	flood(l, 10, 1)
	tk.Equal(t, "entries", len(l.entries), maxPending/2)
	tk.Equal(t, "dropped", l.dropped, 10)
}
