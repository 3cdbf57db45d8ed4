package compiler

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/thor-world/thorctl/internal/base/bincode"
	"github.com/thor-world/thorctl/internal/base/parallel"
	"github.com/thor-world/thorctl/provenance"
)

func getJSON(cache *provenance.Cache, key *provenance.Key, value any) bool {
	entry, ok := cache.Get(key)
	return ok && json.Unmarshal(entry, value) == nil
}

func putJSON(cache *provenance.Cache, key *provenance.Key, value any) {
	if entry, err := json.Marshal(value); err == nil {
		cache.Put(key, entry)
	}
}

// loadEach calls load, in parallel, for the items that the cache has. It asks
// for all of them at once, so that a remote cache's latency is paid only once.
func loadEach[T any](ctx context.Context, cache *provenance.Cache, items []T, keyOf func(T) *provenance.Key, load func(item T, entry []byte)) {
	keys := make([]*provenance.Key, len(items))
	for i, item := range items {
		keys[i] = keyOf(item)
	}
	entries := cache.GetAll(ctx, keys)
	parallel.For(ctx, len(items), func(i int) {
		if entries[i] != nil {
			load(items[i], entries[i])
			entries[i] = nil // so that it and what it decodes to are not both held
		}
	})
}

// explain says which shapes the cache had, and why it lacks the others, by
// comparing their keys with those of the world's last build that missed any.
func (b *build) explain() []Step {
	steps := make([]Step, len(b.shapes))
	for i, s := range b.shapes {
		steps[i] = Step{Name: s.name, Cached: b.isComplete(s)}
	}
	if !slices.ContainsFunc(steps, func(s Step) bool { return !s.Cached }) {
		return steps
	}

	cache := b.options.Cache.WithRemote(nil) // each machine has its own last build
	record := provenance.NewKey("last build").Add("world", b.recipe.World).Add("branch", b.recipe.Branch)
	before := loadKeys(cache, record)
	current := make([]namedKey, len(b.shapes))
	for i, s := range b.shapes {
		current[i] = namedKey{s.name, s.key.Lines()}
		switch {
		case steps[i].Cached:
		case cache == nil:
			steps[i].Why = "the cache is off"
		default:
			steps[i].Why = missReason(before[s.name], current[i].Lines)
		}
	}
	cache.Put(record, bincode.Marshal(&current))
	return steps
}

// A namedKey is the cache key of a shape.
type namedKey struct {
	Name  string
	Lines []string
}

// loadKeys returns the lines of a build's keys by name. Without a record, every shape is simply new.
func loadKeys(cache *provenance.Cache, record *provenance.Key) map[string][]string {
	entry, _ := cache.Get(record)
	keys, err := bincode.Unmarshal[[]namedKey](entry)
	if err != nil {
		return nil
	}
	lines := make(map[string][]string, len(*keys))
	for _, key := range *keys {
		lines[key.Name] = key.Lines
	}
	return lines
}

// missReason names the lines of a cache key that changed.
func missReason(before, now []string) string {
	if before == nil {
		return "not built before"
	}
	var changed []string
	for _, line := range now {
		if !slices.Contains(before, line) {
			label, _, _ := strings.Cut(line, " ")
			changed = append(changed, label)
		}
	}
	if changed == nil {
		return "no longer in the cache"
	}
	return "changed: " + strings.Join(changed, ", ")
}
