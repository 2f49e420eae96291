package relink

import (
	"fmt"
	"runtime"
	"unsafe"

	mmap "github.com/edsrzf/mmap-go"
)

// borrow returns zeroed memory that is outside Go's heap, and what gives it back. On the heap, hundreds
// of megabytes would stay until the next collection, and would put that off until as much again was used.
func borrow[T byte | uint32 | vote](count int) (memory []T, release func(), err error) {
	var element T
	size := max(count, 1) * int(unsafe.Sizeof(element))
	access := mmap.COPY // private memory is the quicker to fault in
	if runtime.GOOS == "windows" {
		access = mmap.RDWR
	}
	region, err := mmap.MapRegion(nil, size, access, mmap.ANON, 0)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot get %d MB of memory for a delta: %w", size/1e6, err)
	}
	memory = unsafe.Slice((*T)(unsafe.Pointer(&region[0])), count)
	return memory, func() { _ = region.Unmap() }, nil
}
