package runner

import (
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/windows"
)

// inForeground is always true: every process on a console gets its Ctrl-C.
func inForeground() bool { return true }

// isolate keeps the console's Ctrl-C from reaching cmd.
func isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP}
}

// interrupt reaches a process that has its own group. Windows has no gentle way to stop any other.
func interrupt(p *os.Process) {
	if windows.GenerateConsoleCtrlEvent(windows.CTRL_BREAK_EVENT, uint32(p.Pid)) != nil {
		_ = p.Kill() // it may have just exited
	}
}
