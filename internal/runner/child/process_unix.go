//go:build unix

package child

import (
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// inForeground reports whether Ctrl-C on a terminal reaches this process's group.
func inForeground() bool {
	tty, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer tty.Close()
	group, err := unix.IoctlGetInt(int(tty.Fd()), unix.TIOCGPGRP)
	return err == nil && group == syscall.Getpgrp()
}

// Isolate keeps signals that are sent to our process group from reaching cmd.
func Isolate(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }

// Interrupt asks a process to stop, as Ctrl-C does.
func Interrupt(p *os.Process) { _ = p.Signal(os.Interrupt) } // it may have just exited

// detach also takes the terminal away, so that a program that would ask on it fails, and does not hang.
func detach(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }
