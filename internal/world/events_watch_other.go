//go:build !linux

package world

import "context"

// watchLog polls. kqueue would have to open the log, and closing any descriptor
// of a file drops the locks that SQLite holds on it.
func watchLog(ctx context.Context, dir string, look func()) { pollLog(ctx, dir, look) }
