package atomicfile

// Space describes a file system.
type Space struct {
	// Free is the bytes that can still be written.
	Free int64
	// Total is zero if the file system does not say.
	Total int64
	// FreeInodes and TotalInodes count files and folders. Where there is no limit they are zero, or made up.
	FreeInodes, TotalInodes int64
}

// Free returns the bytes that can still be written on dir's file system.
func Free(dir string) (int64, error) {
	space, err := SpaceOf(dir)
	return space.Free, err
}
