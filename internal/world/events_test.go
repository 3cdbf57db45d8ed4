package world

import (
	"context"
	"sync"
	"testing"
)

func TestAWatcherNoticesAnotherWritersCommit(t *testing.T) {
	for name, watch := range map[string]func(context.Context, string, func()){"the system's": watchLog, "polling": pollLog} {
		t.Run(name, func(t *testing.T) {
			writer := openEmpty(t)
			follower, err := Follow(t.Context(), writer.path)
			check(t, err)
			defer follower.Close()
			var watcher sync.WaitGroup
			defer watcher.Wait()
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			watcher.Go(func() { watch(ctx, writer.path, func() { _, _ = follower.Look(ctx) }) })

			for i, codec := range []string{"ext", "khr"} {
				before, req := follower.Latest(), triangle()
				req.Settings.Meshopt = codec
				_, err := writer.Compile(ctx, req)
				check(t, err)
				<-before.Over()
				if now := follower.Latest(); now.Head != i+1 || now.Epoch != before.Epoch {
					t.Fatalf("after version %d: %+v", i+1, now)
				}
			}
		})
	}
}
