package world

import (
	"bytes"
	"context"
	"os"
	"syscall"
	"time"
)

// watchLog calls look after each commit, and sleeps in between. A transaction
// takes effect when SQLite deletes its journal, which inotify reports.
func watchLog(ctx context.Context, dir string, look func()) {
	fd, err := syscall.InotifyInit1(syscall.IN_CLOEXEC | syscall.IN_NONBLOCK)
	if err != nil { // the user has used up their share
		pollLog(ctx, dir, look)
		return
	}
	notices := os.NewFile(uintptr(fd), "inotify")
	defer func() { _ = notices.Close() }()
	defer context.AfterFunc(ctx, func() { _ = notices.SetReadDeadline(time.Now()) })()
	buffer := make([]byte, 4096)
	for {
		// This fails until the directory exists, and then changes nothing until it is replaced.
		_, _ = syscall.InotifyAddWatch(fd, dir, syscall.IN_DELETE|syscall.IN_MOVED_TO)
		look()
		if _ = notices.SetReadDeadline(time.Now().Add(idleInterval)); ctx.Err() != nil {
			return
		}
		for {
			if n, err := notices.Read(buffer); err != nil || bytes.Contains(buffer[:n], []byte(logName)) {
				break
			}
		}
	}
}
