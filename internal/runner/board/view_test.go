package board

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/outcome"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestTheLiveViewLeavesOnlyWhatFinished(t *testing.T) {
	s := &screen{t: t, width: 50, height: 24}
	r := newRig(t, s, s.size, "", "A/a", "B/日本", "C/c", "D/d")
	a, b := r.Start("A/a"), r.Start("B/日本")
	fmt.Fprint(a, "a1\n  \x1b[32mcreating\x1b[0m\ta2\n\n")
	fmt.Fprint(b, strings.Repeat("語", 40))
	r.Progress("tofu", 500, 1000)
	r.Notice("a notice")
	r.pass(65 * time.Second)
	tk.Equal(t, "while they run", s.String(), `a notice

A/a      1m05s  creating a2
B/日本   1m05s  語語語語語語語語語語語語語語語...
tofu [==========          ] 500 B of 1.0 kB
0 done, 2 running, 2 queued`)

	r.Progress("tofu", 0, 0)
	r.Finish(ended("B/日本", outcome.Unchanged))
	fmt.Fprint(r.Start("C/c"), "c1\n")
	r.Finish(ended("C/c", outcome.Failed))
	r.Finish(ended("D/d", outcome.Skipped))
	r.pass(time.Second)
	const finished = "a notice\nB/日本: unchanged\nC/c: failed\nc1"
	const view = "A/a   1m06s  creating a2\n3 done (1 failed, 1 skipped), 1 running, 0 queued"
	tk.Equal(t, "near the end", s.String(), finished+"\n\n\n"+view)

	r.Finish(ended("A/a", outcome.Unchanged))
	r.End()
	tk.Equal(t, "at the end", s.String(), finished+"\n\nA/a: unchanged")
}

// busy starts twelve resources and three downloads, all with long names.
func busy(t *testing.T, s *screen) *rig {
	r := newRig(t, s, s.size, "", make([]string, 12)...)
	for i := range 12 {
		fmt.Fprintln(r.Start(fmt.Sprint(i, strings.Repeat("名", i*3))), strings.Repeat("語a", 50))
		r.Progress(fmt.Sprint(i%3, strings.Repeat("名", 30)), 1, 2)
	}
	r.pass(2 * time.Hour)
	return r
}

// abandon ends a run without printing its logs.
func abandon(r *rig) {
	r.run.running = nil
	r.End()
}

func TestTheLiveViewFitsAnyWindow(t *testing.T) {
	for _, width := range []int{1, 2, 3, 5, 12, 13, 40, 81} {
		for _, height := range []int{1, 2, 3, 4, 7, 24, 60} {
			s := &screen{t: t, width: width, height: height}
			r := busy(t, s)
			if len(s.rows) > height {
				t.Errorf("%d rows in a window of %d by %d", len(s.rows), width, height)
			}
			abandon(r)
			tk.Equal(t, "what is left", s.String(), "")
		}
	}
}

func TestWhatDoesNotFitIsCounted(t *testing.T) {
	s := &screen{t: t, width: 40, height: 10}
	busy(t, s)
	tk.Contains(t, s.String(), "\nand 10 more\n", "\n0 done, 12 running, 0 queued")
}

func TestAResizeLeavesNothingBehind(t *testing.T) {
	s := &screen{t: t, width: 100, height: 40}
	r := busy(t, s)
	r.Notice("above")
	s.narrow(30)
	r.pass(time.Second)
	tk.Equal(t, "the views", strings.Count(s.String(), "12 running"), 1)
	abandon(r)
	tk.Equal(t, "what is left", s.String(), "above")
}

func TestTheEnvironmentPicksTheStyle(t *testing.T) {
	type style struct{ live, coloured bool }
	for env, want := range map[string]style{
		"":                    {live: true, coloured: true},
		"NO_COLOR=1":          {live: true},
		"CI=true":             {},
		"GITHUB_ACTIONS=true": {},
	} {
		s := &screen{t: t, width: 80, height: 24}
		newRig(t, s, s.size, env, "A/a")
		tk.Equal(t, env, style{live: strings.Contains(s.String(), "1 queued"), coloured: s.coloured}, want)
	}
}

func TestOneBoardShowsAPlanAndThenAnApply(t *testing.T) {
	s := &screen{t: t, width: 80, height: 24}
	r := newRig(t, s, s.size, "")
	r.End()
	for _, op := range []engine.Operation{engine.Plan, engine.Apply} {
		r.Notice("before")
		r.Progress("tofu", 1, 2)
		tk.Contains(t, s.String(), "before\ntofu [=====")
		r.Begin(op, []string{"A/a"})
		tk.Contains(t, s.String(), "before\n\n0 done, 0 running, 1 queued")
		r.Start("A/a")
		r.Finish(ended("A/a", outcome.Changed))
		r.End()
	}
	tk.Equal(t, "the screen", s.String(), "before\nA/a: will change\nbefore\nA/a: changed")
}
