package s3test

import (
	"sync"

	"github.com/thor-world/thorctl/provenance"
)

// Spy is an empty provenance.Remote, with no server, that notes what it is asked for or offered.
type Spy struct{ seen sync.Map }

// Fetch implements provenance.Remote.
func (s *Spy) Fetch(id provenance.ID, _ func([]byte) bool) { s.seen.Store(id, true) }

// Offer implements provenance.Remote.
func (s *Spy) Offer(id provenance.ID, _ string) { s.seen.Store(id, true) }

// Saw reports whether a step has reached the store.
func (s *Spy) Saw(key *provenance.Key) bool {
	_, saw := s.seen.Load(key.ID())
	return saw
}

// Count returns how many steps have.
func (s *Spy) Count() (steps int) {
	for range s.seen.Range {
		steps++
	}
	return steps
}
