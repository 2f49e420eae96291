//go:build !linux

package packed

func allocate(size int) (memory []byte, free func(), err error) {
	return make([]byte, size), func() {}, nil
}
