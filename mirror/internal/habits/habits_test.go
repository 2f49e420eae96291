package habits_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
	"github.com/planton-mirror/planton-mirror/mirror/internal/habits"
	"github.com/planton-mirror/planton-mirror/mirror/internal/storetest"
)

var (
	whole   = habits.Habit{Source: "acme/tools", Asset: "a.gz", Base: habits.Whole}
	sibling = habits.Habit{Source: "acme/tools", Asset: "b.gz", Base: "a.gz"}
)

func open(r *storetest.Replica) *habits.Book { return habits.New(r.Store, r.Clock) }

func expect(t *testing.T, b *habits.Book, want ...habits.Habit) {
	t.Helper()
	got, err := b.Of(t.Context(), "acme/tools")
	tk.OK(t, err)
	tk.Equal(t, "habits", fmt.Sprint(got), fmt.Sprint(want))
}

func TestHabitsOutliveTheirReplica(t *testing.T) {
	r := storetest.New(t)
	tk.OK(t, open(r).Note(t.Context(), whole))
	tk.OK(t, open(r).Note(t.Context(), sibling))
	expect(t, open(r.Another()), whole, sibling)
}

func TestEachSourceHasItsOwnHabits(t *testing.T) {
	b := open(storetest.New(t))
	tk.OK(t, b.Note(t.Context(), habits.Habit{Source: "acme/tools2", Asset: "a.gz", Base: habits.Whole}))
	expect(t, b)
}

func TestAHabitIsNewsOnceADay(t *testing.T) {
	r := storetest.New(t)
	b := open(r)
	tk.Equal(t, "news at first", b.IsNews(whole), true)
	tk.Equal(t, "news again", b.IsNews(whole), false)
	r.Clock.Advance(storetest.Day)
	tk.Equal(t, "news a day later", b.IsNews(whole), true)
}

func TestAHabitLapsesUnlessItIsNotedAgain(t *testing.T) {
	r := storetest.New(t)
	b := open(r)
	tk.OK(t, b.Note(t.Context(), whole))
	tk.OK(t, b.Note(t.Context(), sibling))
	r.Clock.Advance(habits.Life - storetest.Day)
	tk.OK(t, b.Note(t.Context(), sibling))
	r.Clock.Advance(2 * storetest.Day)
	expect(t, b, sibling)
	tk.Equal(t, "keys", len(r.Keys("habits/")), 1)
}

func TestAReplicaSeesItsOwnNoteAtOnceAndAnothersSoon(t *testing.T) {
	r := storetest.New(t)
	b := open(r)
	expect(t, b)
	tk.OK(t, b.Note(t.Context(), whole))
	expect(t, b, whole)
	tk.OK(t, open(r.Another()).Note(t.Context(), sibling))
	expect(t, b, whole)
	r.Clock.Advance(time.Minute)
	expect(t, b, whole, sibling)
}

func TestAnOutageIsNotTakenForNoHabits(t *testing.T) {
	r := storetest.New(t)
	r.Fail("list", "habits/")
	_, err := open(r).Of(t.Context(), "acme/tools")
	tk.Is(t, err, artifact.ErrUnavailable)
}

func TestNoAssetIsNamedLikeTheAbsenceOfABase(t *testing.T) {
	_, err := artifact.NewName("acme/tools", "v1", "-a.gz")
	if err == nil {
		t.Error("got a name that starts with a dash, want an error")
	}
}

func TestAHabitThatCouldNotBeNotedIsStillNews(t *testing.T) {
	r := storetest.New(t)
	b := open(r)
	b.IsNews(whole)
	r.Fail("put", "habits/")
	tk.Is(t, b.Note(t.Context(), whole), artifact.ErrUnavailable)
	tk.Equal(t, "news", b.IsNews(whole), true)
}

func TestAHabitIsOfEveryVersionOfAnArchive(t *testing.T) {
	of := func(name string) habits.Habit { return habits.For(tk.Name("acme/tools/"+name), habits.Somehow) }
	first := of("v1.0.0/tool-v1.0.0-linux.tar.gz")
	tk.Equal(t, "another version's", of("v2.1.0/tool-v2.1.0-linux.tar.gz"), first)
	tk.Equal(t, "another platform's is the same", of("v1.0.0/tool-v1.0.0-darwin.tar.gz") == first, false)
	tk.Equal(t, "its sample's", habits.For(tk.Must(first.Sample()), habits.Somehow), first)
}
