package compiler

import (
	"os"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/thor-world/thorctl/internal/scene"
	"github.com/thor-world/thorctl/internal/scene/scenetest"
	"github.com/thor-world/thorctl/provenance"
)

// A distantStore takes a second to answer.
type distantStore struct{ entries sync.Map }

func (s *distantStore) Fetch(id provenance.ID, accept func([]byte) bool) {
	time.Sleep(time.Second)
	if entry, ok := s.entries.Load(id); ok {
		accept(entry.([]byte))
	}
}

func (s *distantStore) Offer(id provenance.ID, path string) {
	s.entries.Store(id, must(os.ReadFile(path)))
}

func (s *distantStore) machine(t *testing.T) Options {
	return Options{Jobs: 1, Cache: withCache(t).Cache.WithRemote(s)}
}

// The clock here moves only when every goroutine sleeps, so it counts round trips.
func TestARemoteCachesDelayDoesNotAddUp(t *testing.T) {
	for textures, trips := range map[string]time.Duration{"keep": 3, "webp": 4, "flat": 5} {
		synctest.Test(t, func(t *testing.T) {
			var rugs []scene.Node
			for i := range 8 {
				printed := scenetest.Material(`{"emissiveTexture": {"index": 0}}`, scenetest.PNG(scenetest.Photo(2+i, 2)))
				rugs = append(rugs, place(string(rune('a'+i)), at(0, 0, 0), wearing(printed, hillSurface.Mesh(2+i, 2))))
			}
			p, store := projectOf(t, rugs...), new(distantStore)
			p.recipe.Textures = textures
			p.build(store.machine(t))
			began := time.Now()
			p.expectRebuilt(store.machine(t), nothing)
			same(t, "round trips with "+textures, time.Since(began)/time.Second, trips)
		})
	}
}

func TestEachMachineExplainsByItsOwnLastBuild(t *testing.T) {
	store := new(distantStore)
	synctest.Test(t, func(t *testing.T) {
		furnished(t, hillSurface.Mesh(4, 4)).build(store.machine(t))
		furnished(t, hillSurface.Mesh(5, 5)).expectRebuilt(store.machine(t), map[string]string{"table": "not built before"})
	})
}
