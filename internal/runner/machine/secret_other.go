//go:build !linux

package machine

import "os"

func linkToMemory(string, []byte) (*os.File, bool) { return nil, false }
