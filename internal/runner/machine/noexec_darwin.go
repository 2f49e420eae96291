package machine

import "golang.org/x/sys/unix"

func isNoexec(path string) bool {
	var mount unix.Statfs_t
	return unix.Statfs(path, &mount) == nil && mount.Flags&unix.MNT_NOEXEC != 0
}
