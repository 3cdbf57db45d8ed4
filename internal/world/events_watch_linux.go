package world

import (
	"context"
	"os"
	"syscall"
	"time"
)

// unwatchedInterval is the pause while there is no directory to watch.
const unwatchedInterval = 50 * time.Millisecond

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
		// Adding the same watch again changes nothing, unless the directory has been replaced.
		pause := idleInterval
		if _, err := syscall.InotifyAddWatch(fd, dir, syscall.IN_DELETE|syscall.IN_MOVED_TO|syscall.IN_MOVE_SELF); err != nil {
			pause = unwatchedInterval
		}
		look()
		if _ = notices.SetReadDeadline(time.Now().Add(pause)); ctx.Err() != nil {
			return
		}
		_, _ = notices.Read(buffer) // any notice, or none in time, is reason to look
	}
}
