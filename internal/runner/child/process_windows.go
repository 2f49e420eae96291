package child

import (
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/windows"
)

// inForeground is always true: every process on a console gets its Ctrl-C.
func inForeground() bool { return true }

// Isolate keeps the console's Ctrl-C from reaching cmd.
func Isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP}
}

// Interrupt reaches a process that has its own group. Windows has no gentle way to stop any other.
func Interrupt(p *os.Process) {
	if windows.GenerateConsoleCtrlEvent(windows.CTRL_BREAK_EVENT, uint32(p.Pid)) != nil {
		_ = p.Kill() // it may have just exited
	}
}

func detach(cmd *exec.Cmd) { Isolate(cmd) }
