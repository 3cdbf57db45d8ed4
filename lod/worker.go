package lod

import "sync"

// A worker is one core's scratch space. It holds a copy of the simplifier's
// slices, which saves the inner loops a pointer to follow.
type worker struct {
	simplifier
	from, onto fan
	moves      []move
	moveStore  [2 * maxValence]move
	landing    []uint32 // for each wedge of the point that moves, the wedge that it becomes
	effect     effect
	changes    [maxValence]float32
	turns      [maxValence]turn
}

var workers = sync.Pool{New: func() any { return new(worker) }}

func (s *simplifier) newWorker() *worker {
	w := workers.Get().(*worker)
	w.simplifier = *s
	return w
}

func (w *worker) release() {
	w.simplifier = simplifier{} // or the pool would keep the mesh alive
	workers.Put(w)
}
