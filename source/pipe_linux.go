package source

import (
	"os"
	"syscall"
)

// widen lets a pipe hold enough for several cores to share. It does nothing to other files.
func widen(f *os.File) {
	const setPipeSize = 1031 // F_SETPIPE_SZ, which package syscall lacks on some processors
	if conn, err := f.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { _, _, _ = syscall.Syscall(syscall.SYS_FCNTL, fd, setPipeSize, 1<<20) })
	}
}
