// Package testkit is what the tests of several packages share: assertions,
// real programs, and data that looks like an executable.
package testkit

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/planton-mirror/planton-mirror/index/artifact"
)

// Slow skips the test under -short, and says why. That is allowed even where no other skip is.
func Slow(t testing.TB, why string) {
	t.Helper()
	if testing.Short() {
		t.Skip("left out by -short: " + why)
	}
}

// Need returns the path of a program, or skips the test. In CI nothing may be skipped.
// Under -short no test runs an outside program, even one that is there.
func Need(t testing.TB, program string) string {
	t.Helper()
	Slow(t, "it needs "+program)
	path, err := exec.LookPath(program)
	if err != nil {
		Skip(t, program+" is not on PATH")
	}
	return path
}

// Skip skips a test for a reason, and fails it in CI.
func Skip(t testing.TB, why string) {
	t.Helper()
	if os.Getenv("PLANTON_TEST_NO_SKIP") != "" {
		t.Fatalf("CI skips no test, but %s", why)
	}
	t.Skip(why)
}

// Must returns value, and panics on an error. It is for a test's own set-up.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// OK ends the test on an error.
func OK(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Is fails the test unless err is of a kind and mentions each of the words.
func Is(t testing.TB, err, kind error, words ...string) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("got the error %v, want one that is %v", err, kind)
	}
	Contains(t, err.Error(), words...)
}

// Contains fails the test unless text has each of the words.
func Contains(t testing.TB, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q is missing from:\n%s", word, text)
		}
	}
}

// Lacks fails the test if text has any of the words.
func Lacks(t testing.TB, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if strings.Contains(text, word) {
			t.Errorf("got %q, want none of it, in:\n%s", word, text)
		}
	}
}

// Equal fails the test unless got is want.
func Equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// Eventually waits for a condition that background work brings about.
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	deadline := time.Now().Add(2 * time.Minute)
	for !condition() {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// Name parses OWNER/REPO/TAG/ASSET.
func Name(s string) artifact.Name { return Must(artifact.ParseName(s)) }

// Data returns seeded bytes that compress to about half.
func Data(seed uint64, size int) []byte {
	random := rand.New(rand.NewPCG(seed, 1))
	data := make([]byte, size)
	for i := range data {
		data[i] = 0x80 | byte(random.IntN(16))
	}
	return data
}

// Edited returns data with a few bytes changed and a few inserted, as a next release would be.
func Edited(data []byte, seed uint64) []byte {
	random := rand.New(rand.NewPCG(seed, 2))
	next := slices.Insert(bytes.Clone(data), random.IntN(len(data)), Data(seed, 20)...)
	for range 5 {
		next[random.IntN(len(next))] ^= 1
	}
	return next
}

// WriteFile writes a file, with its folders, and returns its path.
func WriteFile[T string | []byte](t testing.TB, path string, content T) string {
	t.Helper()
	OK(t, os.MkdirAll(filepath.Dir(path), 0o755))
	OK(t, os.WriteFile(path, []byte(content), 0o755))
	return path
}

// AwayFromHome returns this process's environment with an empty home, for an outside program.
// Pulumi goes by the account's home and not by $HOME, so it has a variable of its own.
func AwayFromHome(t testing.TB) []string {
	home := t.TempDir()
	env := slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "XDG_") })
	return append(env, "HOME="+home, "PULUMI_HOME="+filepath.Join(home, ".pulumi"))
}

// FreeAddress returns a loopback address that nothing listens on.
func FreeAddress() string {
	listener := Must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	return listener.Addr().String()
}

// Start runs a server until the test ends, and waits until it accepts connections at address.
func Start(t testing.TB, cmd *exec.Cmd, address string) {
	t.Helper()
	OK(t, cmd.Start())
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // tests end their servers by force
		close(exited)
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		killer := time.AfterFunc(3*time.Second, func() { _ = cmd.Process.Kill() })
		defer killer.Stop()
		<-exited
	})
	Eventually(t, cmd.Path+" listens", func() bool {
		select {
		case <-exited:
			t.Fatalf("%s ended at once: %v", cmd, cmd.Stderr)
		default:
		}
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return false
		}
		conn.Close()
		return true
	})
}

// Log is a buffer that a process may write while a test reads it.
type Log struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *Log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *Log) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}
