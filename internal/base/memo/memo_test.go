package memo

import (
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/base/clock"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func answer(m *Memo[string, string], key string) string {
	value, ok := m.Get(key)
	if !ok {
		return "nothing"
	}
	return value
}

func TestAnAnswerLastsForItsOwnLife(t *testing.T) {
	c := &clock.Clock{}
	m := New[string, string](2, c)
	m.Put("brief", "a", time.Hour)
	m.Put("lasting", "b", 3*time.Hour)
	tk.Equal(t, "at once", answer(m, "brief"), "a")
	c.Advance(2 * time.Hour)
	tk.Equal(t, "the brief one", answer(m, "brief"), "nothing")
	tk.Equal(t, "the lasting one", answer(m, "lasting"), "b")
	m.Put("brief", "c", time.Hour)
	tk.Equal(t, "one put since", answer(m, "brief"), "c")
	m.Forget("lasting")
	tk.Equal(t, "once forgotten", answer(m, "lasting"), "nothing")
}

func TestTheLeastUsedAnswerGivesWay(t *testing.T) {
	m := New[string, string](2, nil)
	m.Put("used", "a", time.Hour)
	m.Put("unused", "b", time.Hour)
	m.Get("used")
	m.Put("new", "c", time.Hour)
	tk.Equal(t, "the used one", answer(m, "used"), "a")
	tk.Equal(t, "the unused one", answer(m, "unused"), "nothing")
}
