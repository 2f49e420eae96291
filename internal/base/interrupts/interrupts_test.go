//go:build unix

package interrupts_test

import (
	"context"
	"os"
	"syscall"
	"testing"

	"github.com/planton-mirror/planton-mirror/internal/base/interrupts"
	tk "github.com/planton-mirror/planton-mirror/internal/test/testkit"
)

func send(t *testing.T, s syscall.Signal) { tk.OK(t, syscall.Kill(os.Getpid(), s)) }

func watch(t *testing.T, ctx context.Context) <-chan interrupts.Interrupt {
	heard, stop := interrupts.Watch(ctx)
	t.Cleanup(stop)
	return heard
}

func listen(t *testing.T) context.Context {
	ctx, stop := interrupts.Listen(t.Context())
	t.Cleanup(stop)
	return ctx
}

func TestASignalEndsTheContext(t *testing.T) {
	ctx := listen(t)
	send(t, syscall.SIGHUP)
	<-ctx.Done()
	tk.Is(t, ctx.Err(), context.Canceled)
}

func TestASignalThatEndsTheContextIsHeardOnce(t *testing.T) {
	ctx := listen(t)
	heard := watch(t, ctx)
	send(t, syscall.SIGTERM)
	<-ctx.Done()
	tk.Equal[os.Signal](t, "the first", (<-heard).Signal, syscall.SIGTERM)
	send(t, syscall.SIGINT)
	tk.Equal[os.Signal](t, "the second", (<-heard).Signal, syscall.SIGINT)
}

func TestEveryWatcherHearsASignal(t *testing.T) {
	ctx := listen(t)
	first, second := watch(t, ctx), watch(t, ctx)
	send(t, syscall.SIGTERM)
	tk.Equal[os.Signal](t, "the first watcher's", (<-first).Signal, syscall.SIGTERM)
	tk.Equal[os.Signal](t, "the second watcher's", (<-second).Signal, syscall.SIGTERM)
}

func TestTheEndOfAContextIsAnInterrupt(t *testing.T) {
	for name, parent := range map[string]context.Context{"with a listener": listen(t), "with none": t.Context()} {
		ctx, cancel := context.WithCancel(parent)
		heard := watch(t, ctx)
		cancel()
		tk.Equal(t, name, <-heard, interrupts.Interrupt{})
	}
}

func TestALibraryHearsSignalsWhileItWatches(t *testing.T) {
	heard := watch(t, t.Context())
	send(t, syscall.SIGTERM)
	tk.Equal[os.Signal](t, "the signal", (<-heard).Signal, syscall.SIGTERM)
}
