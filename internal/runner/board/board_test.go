package board

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/planton-mirror/planton-mirror/internal/base/terminal"
	"github.com/planton-mirror/planton-mirror/internal/runner/engine"
	"github.com/planton-mirror/planton-mirror/internal/runner/outcome"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// rig is a board whose time passes only when a test says so.
type rig struct {
	*Board
	time time.Time
}

// newRig begins an apply. env is one variable, as NAME=VALUE.
func newRig(t *testing.T, out io.Writer, size terminal.Size, env string, labels ...string) *rig {
	name, value, _ := strings.Cut(env, "=")
	r := &rig{time: time.Unix(1000, 0)}
	o := optionsFor(out, size, func(key string) string { return map[string]string{name: value}[key] })
	o.now = func() time.Time { return r.time }
	o.ticks = func(time.Duration) <-chan time.Time { return nil }
	r.Board = newBoard(o)
	r.Begin(engine.Apply, labels)
	t.Cleanup(r.End)
	return r
}

func (r *rig) pass(d time.Duration) {
	r.time = r.time.Add(d)
	r.tick()
}

func ended(label string, status outcome.Status) outcome.Resource {
	return outcome.Resource{Label: label, Status: status}
}

// twoSideBySide runs one that changes and one that fails, and skips a third.
func twoSideBySide(t *testing.T, env string) string {
	var out strings.Builder
	r := newRig(t, &out, nil, env, "A/a", "B/b", "C/c")
	a, b := r.Start("A/a"), r.Start("B/b")
	fmt.Fprint(a, "a1\na")
	fmt.Fprint(b, "b1\n")
	fmt.Fprint(a, "2")
	r.Finish(outcome.Resource{Label: "B/b", Status: outcome.Failed, Reason: "tofu failed"})
	r.Finish(ended("C/c", outcome.Skipped))
	r.Finish(outcome.Resource{Label: "A/a", Status: outcome.Changed, Took: 3 * time.Second})
	r.End()
	return out.String()
}

func TestEachLogComesInOnePiece(t *testing.T) {
	const started = "A/a: started\nB/b: started\n"
	for env, want := range map[string]string{
		"": "B/b: failed\nb1\ntofu failed\n\nA/a: changed in 3s\na1\na2\n\n",
		"GITHUB_ACTIONS=true": "B/b: failed\nb1\ntofu failed\n\n" +
			"::group::A/a: changed in 3s\na1\na2\n::endgroup::\n",
		"GITLAB_CI=true": "\x1b[0Ksection_start:1000:planton_1000000_1[collapsed=false]\r\x1b[0K" +
			"B/b: failed\nb1\ntofu failed\n\x1b[0Ksection_end:1000:planton_1000000_1\r\x1b[0K\n" +
			"\x1b[0Ksection_start:1000:planton_1000000_2[collapsed=true]\r\x1b[0K" +
			"A/a: changed in 3s\na1\na2\n\x1b[0Ksection_end:1000:planton_1000000_2\r\x1b[0K\n",
	} {
		tk.Equal(t, "the log with "+env, twoSideBySide(t, env), started+want)
	}
}

func TestALogOrALabelIssuesNoCommand(t *testing.T) {
	const label = "::error::%0A\n::b"
	var out strings.Builder
	r := newRig(t, &out, nil, "GITHUB_ACTIONS=true", label)
	log := r.Start(label)
	fmt.Fprint(log, " :")
	fmt.Fprint(log, ":endgroup::\r:\x1b[0m:error::a\nb ##[endgroup]\n\x1b[0Ksection_end:1:c\r\x1b[0K\n")
	r.Notice("a\n::warning::b")
	r.Finish(ended(label, outcome.Changed))
	tk.Equal(t, "the log", out.String(), `: :error::%0A ::b: started
a
: :warning::b
::group::: :error::%250A ::b: changed
 : :endgroup::
: :error::a
b ## [endgroup]
section_end:1:c
::endgroup::
`)
}

func TestASilentJobSaysThatItIsRunning(t *testing.T) {
	var out strings.Builder
	r := newRig(t, &out, nil, "", "A/a", "B/b")
	r.Start("A/a")
	r.Progress("tofu", 1, 4)
	for range 150 {
		r.pass(time.Second)
	}
	tk.Equal(t, "the log", out.String(), `A/a: started
Still running: A/a (1m00s), the download of tofu (25%); 0 done, 1 running, 1 queued
Still running: A/a (2m00s), the download of tofu (25%); 0 done, 1 running, 1 queued
`)
}

func TestALongLogComesInParts(t *testing.T) {
	var out strings.Builder
	r := newRig(t, &out, nil, "", "A/a")
	r.logLimit = 10
	fmt.Fprint(r.Start("A/a"), "one\ntwo\n日本語版です\n")
	r.Finish(ended("A/a", outcome.Changed))
	tk.Equal(t, "the log", out.String(), "A/a: started\n"+
		"A/a: still running (part 1 of its log)\none\ntwo\n\n"+
		"A/a: still running (part 2 of its log)\n日本語\n\n"+
		"A/a: changed (part 3 of its log, the last)\n版です\n\n")
}

func TestAfterAnInterruptNothingIsHeld(t *testing.T) {
	s := &screen{t: t, width: 100, height: 24}
	r := newRig(t, s, s.size, "", "A/a", "B/b")
	a, b := r.Start("A/a"), r.Start("B/b")
	fmt.Fprint(a, "a1\na2")
	r.Interrupted()
	r.Interrupted()
	fmt.Fprint(b, "b1\nb")
	fmt.Fprint(b, "2")
	want := "Interrupted. Each running tool is being stopped safely, so that it saves its state.\n" +
		"[A/a] a1\n[A/a] a2\n[B/b] b1"
	tk.Equal(t, "the screen", s.String(), want)
	r.pass(time.Second)
	tk.Equal(t, "a second later", s.String(), want+"\n[B/b] b2")
	fmt.Fprint(a, "a3")
	r.Finish(ended("A/a", outcome.Interrupted))
	tk.Contains(t, s.String(), want+"\n[B/b] b2\n[A/a] a3\nA/a: interrupted\nStill running: B/b (")
}

func TestEndPrintsWhatWasNeverFinished(t *testing.T) {
	var out strings.Builder
	r := newRig(t, &out, nil, "", "A/a")
	fmt.Fprint(r.Start("A/a"), "a1\n")
	r.End()
	tk.Equal(t, "the log", out.String(), "A/a: started\n[A/a] a1\n")
}

func TestManyWritersAreNeverInterleaved(t *testing.T) {
	var out strings.Builder
	labels := strings.Fields("a b c d e f g h")
	r := newRig(t, &out, nil, "", labels...)
	var all sync.WaitGroup
	for _, label := range labels {
		all.Go(func() {
			log := r.Start(label)
			for range 200 {
				fmt.Fprintln(log, label)
				r.tick()
			}
			r.Finish(ended(label, outcome.Changed))
		})
	}
	all.Wait()
	for _, label := range labels {
		tk.Contains(t, out.String(), label+": changed\n"+strings.Repeat(label+"\n", 200)+"\n")
	}
}

func TestTheBoardTicksByItself(t *testing.T) {
	var out tk.Log
	ticks := make(chan time.Time)
	o := optionsFor(&out, func() (width, height int) { return 80, 24 }, func(string) string { return "" })
	o.ticks = func(time.Duration) <-chan time.Time { return ticks }
	b := newBoard(o)
	b.Begin(engine.Plan, []string{"A/a"})
	fmt.Fprintln(b.Start("A/a"), "working")
	ticks <- time.Time{}
	ticks <- time.Time{} // taken only when the first has been drawn
	tk.Contains(t, out.String(), "working")
	b.End()
}
