package memo

import (
	"testing"
	"testing/synctest"
	"time"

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
	synctest.Test(t, func(t *testing.T) {
		m := New[string, string](2)
		m.Put("brief", "a", time.Second)
		m.Put("lasting", "b", time.Hour)
		tk.Equal(t, "at once", answer(m, "brief"), "a")
		time.Sleep(time.Second)
		tk.Equal(t, "the brief one", answer(m, "brief"), "nothing")
		tk.Equal(t, "the lasting one", answer(m, "lasting"), "b")
		m.Forget("lasting")
		tk.Equal(t, "once forgotten", answer(m, "lasting"), "nothing")
	})
}

func TestTheLeastUsedAnswerGivesWay(t *testing.T) {
	m := New[string, string](2)
	m.Put("used", "a", time.Hour)
	m.Put("unused", "b", time.Hour)
	m.Get("used")
	m.Put("new", "c", time.Hour)
	tk.Equal(t, "the used one", answer(m, "used"), "a")
	tk.Equal(t, "the unused one", answer(m, "unused"), "nothing")
}
