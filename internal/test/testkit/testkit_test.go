package testkit

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
)

// recorder is a test that only notes what became of it.
type recorder struct {
	testing.TB
	outcome, message string
}

func (r *recorder) Errorf(format string, args ...any) {
	r.outcome = "failed"
	r.message += fmt.Sprintf(format, args...)
}

func (r *recorder) end(outcome, message string) {
	r.outcome = outcome
	r.message += message
	runtime.Goexit()
}

func (r *recorder) Fatalf(format string, args ...any) { r.end("ended", fmt.Sprintf(format, args...)) }
func (r *recorder) Fatal(args ...any)                 { r.end("ended", fmt.Sprint(args...)) }
func (r *recorder) Skip(args ...any)                  { r.end("skipped", fmt.Sprint(args...)) }

// expect runs body as a test, and checks its outcome and its message. It uses none of the helpers that it tests.
func expect(t *testing.T, outcome, message string, body func(testing.TB)) {
	t.Helper()
	r := &recorder{TB: t, outcome: "passed"}
	done := make(chan struct{})
	go func() {
		defer close(done)
		body(r)
	}()
	<-done
	if r.outcome != outcome || r.message != message {
		t.Errorf("got a test that %s with %q, want one that %s with %q", r.outcome, r.message, outcome, message)
	}
}

func setShort(t *testing.T, short bool) {
	before := strconv.FormatBool(testing.Short())
	OK(t, flag.Set("test.short", strconv.FormatBool(short)))
	t.Cleanup(func() { OK(t, flag.Set("test.short", before)) })
}

// onPath makes a program the only one on PATH, and returns its path.
func onPath(t *testing.T, program string) string {
	if runtime.GOOS == "windows" {
		program += ".exe"
	}
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	return WriteFile(t, filepath.Join(dir, program), "")
}

func TestShortSkipsWhatIsSlowEvenInCI(t *testing.T) {
	setShort(t, true)
	t.Setenv("PLANTON_TEST_NO_SKIP", "1")
	onPath(t, "present")
	for why, body := range map[string]func(testing.TB){
		"it waits":              func(t testing.TB) { Slow(t, "it waits") },
		"it needs present":      func(t testing.TB) { Need(t, "present") },
		"it needs absent":       func(t testing.TB) { Need(t, "absent") },
		"it needs vault":        func(t testing.TB) { Vault(t) },
		"it builds cmd/planton": func(t testing.TB) { Build(t, "cmd/planton", "") },
	} {
		expect(t, "skipped", "left out by -short: "+why, body)
	}
}

func TestAFullRunDoesWhatIsSlow(t *testing.T) {
	setShort(t, false)
	expect(t, "passed", "", func(t testing.TB) { Slow(t, "it waits") })
}

func TestNeedFindsAProgram(t *testing.T) {
	setShort(t, false)
	want := onPath(t, "present")
	expect(t, "passed", "", func(t testing.TB) { Equal(t, "the path", Need(t, "present"), want) })
}

func TestAMissingProgramSkipsATestOutsideCI(t *testing.T) {
	setShort(t, false)
	t.Setenv("PLANTON_TEST_NO_SKIP", "")
	onPath(t, "present")
	expect(t, "skipped", "absent is not on PATH", func(t testing.TB) { Need(t, "absent") })
}

func TestAMissingProgramFailsATestInCI(t *testing.T) {
	setShort(t, false)
	t.Setenv("PLANTON_TEST_NO_SKIP", "1")
	onPath(t, "present")
	expect(t, "ended", "CI skips no test, but absent is not on PATH", func(t testing.TB) { Need(t, "absent") })
}

func TestOK(t *testing.T) {
	expect(t, "passed", "", func(t testing.TB) { OK(t, nil) })
	expect(t, "ended", "broken", func(t testing.TB) { OK(t, errors.New("broken")) })
}

func TestEqual(t *testing.T) {
	expect(t, "passed", "", func(t testing.TB) { Equal(t, "the size", 1, 1) })
	expect(t, "failed", "the size: got 1, want 2", func(t testing.TB) { Equal(t, "the size", 1, 2) })
}

func TestContains(t *testing.T) {
	expect(t, "passed", "", func(t testing.TB) { Contains(t, "a b", "a", "b") })
	expect(t, "failed", "\"c\" is missing from:\na b", func(t testing.TB) { Contains(t, "a b", "a", "c") })
}

func TestLacks(t *testing.T) {
	expect(t, "passed", "", func(t testing.TB) { Lacks(t, "a b", "c", "d") })
	expect(t, "failed", "got \"b\", want none of it, in:\na b", func(t testing.TB) { Lacks(t, "a b", "c", "b") })
}

func TestIs(t *testing.T) {
	err := fmt.Errorf("open a: %w", fs.ErrExist)
	expect(t, "passed", "", func(t testing.TB) { Is(t, err, fs.ErrExist, "open a") })
	expect(t, "failed", "\"open b\" is missing from:\n"+err.Error(), func(t testing.TB) {
		Is(t, err, fs.ErrExist, "open b")
	})
	expect(t, "ended", "got the error <nil>, want one that is file already exists", func(t testing.TB) {
		Is(t, nil, fs.ErrExist)
	})
	expect(t, "ended", "got the error "+err.Error()+", want one that is permission denied", func(t testing.TB) {
		Is(t, err, fs.ErrPermission)
	})
}

func TestMustPanicsWithTheError(t *testing.T) {
	defer func() { Equal[any](t, "the panic", recover(), fs.ErrExist) }()
	Must(0, fs.ErrExist)
}

func TestEventuallyAsksUntilItHolds(t *testing.T) {
	asked := 0
	Eventually(t, "the third time", func() bool {
		asked++
		return asked == 3
	})
	Equal(t, "times asked", asked, 3)
}

func TestDataDependsOnItsSeedAlone(t *testing.T) {
	Equal(t, "the length", len(Data(1, 100)), 100)
	Equal(t, "the same seed", string(Data(1, 100)), string(Data(1, 100)))
	if bytes.Equal(Data(1, 100), Data(2, 100)) {
		t.Error("got the same bytes from two seeds, want others")
	}
}

func TestEditedLeavesItsInputAlone(t *testing.T) {
	data := Data(1, 1000)
	Equal(t, "the length of the edition", len(Edited(data, 1)), 1020)
	Equal(t, "the input", string(data), string(Data(1, 1000)))
}

func TestWriteFileMakesItsFolders(t *testing.T) {
	path := WriteFile(t, filepath.Join(t.TempDir(), "a", "b", "c"), "text")
	Equal(t, "the content", string(Must(os.ReadFile(path))), "text")
}

func TestAProgramAwayFromHomeIsGivenNoPathInTheRealOne(t *testing.T) {
	for _, variable := range []string{"HOME", "PULUMI_HOME", "XDG_CONFIG_HOME"} {
		t.Setenv(variable, "/the-real-home")
	}
	t.Setenv("OTHER", "kept")
	given := strings.Join((&exec.Cmd{Env: AwayFromHome(t)}).Environ(), "\n")
	Lacks(t, given, "/the-real-home")
	Contains(t, given, "OTHER=kept")
}

func TestAFreeAddressIsOnLoopback(t *testing.T) {
	host, _, err := net.SplitHostPort(FreeAddress())
	OK(t, err)
	Equal(t, "the host", host, "127.0.0.1")
}

func TestRootIsTheRepository(t *testing.T) {
	first, _, _ := strings.Cut(string(Must(os.ReadFile(filepath.Join(Root(), "go.mod")))), "\n")
	Equal(t, "the first line of go.mod", strings.TrimSpace(first), "module github.com/planton-mirror/planton-mirror")
}
