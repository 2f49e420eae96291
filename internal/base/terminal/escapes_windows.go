package terminal

import (
	"os"

	"golang.org/x/sys/windows"
)

// obeysEscapes asks a console to act on escape sequences, which it otherwise prints.
func obeysEscapes(f *os.File) bool {
	console := windows.Handle(f.Fd())
	var mode uint32
	if err := windows.GetConsoleMode(console, &mode); err != nil {
		return false
	}
	return windows.SetConsoleMode(console, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) == nil
}
