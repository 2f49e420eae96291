package packed

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

const hugePage = 2 << 20

// allocate returns memory that the garbage collector does not count, so that it does not let as much garbage
// again pile up. The memory asks for huge pages: in a short process, faults on small ones take a tenth of the time.
func allocate(size int) (memory []byte, free func(), err error) {
	mapped, err := unix.Mmap(-1, 0, size+hugePage, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot get memory for a packed stream: %w", err)
	}
	toBorder := -uintptr(unsafe.Pointer(&mapped[0])) % hugePage
	memory = mapped[toBorder:][:size:size]
	// Both are only advice. The second keeps the last few bytes from taking a whole huge page.
	whole := size - size%hugePage
	_ = unix.Madvise(memory[:whole], unix.MADV_HUGEPAGE)
	_ = unix.Madvise(mapped[toBorder:][whole:], unix.MADV_NOHUGEPAGE)
	return memory, func() { _ = unix.Munmap(mapped) }, nil
}
