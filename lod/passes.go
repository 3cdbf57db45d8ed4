package lod

import (
	"context"
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/thor-world/thorctl/internal/base/lanes"
	"github.com/thor-world/thorctl/internal/base/memory"
	"github.com/thor-world/thorctl/internal/base/parallel"
)

// Collapses happen in passes, in place of a priority queue. A pass sets one cost
// threshold for the whole mesh, so that flat parts give up more triangles than
// curved ones, and then removes the points below it, chunk by chunk on every core.
//
// A chunk is a range of point numbers. It collapses only points whose whole fan it
// owns, so chunks never write what another reads. The points on chunk boundaries
// are tried in the same pass, at the same threshold, by chunks several times as
// wide, and so on until one spans the mesh. The boundaries thus leave no trace.

const (
	// A wider chunk defers fewer points, but many cores need many chunks.
	minChunkTriangles, maxChunkTriangles = 1 << 12, 1 << 16
	wantedChunks                         = 64

	chunkGrowth = 4

	// estimateWeight sets how far a patch's largest error may exceed the mean
	// before it, and not the quadric, decides the cost.
	estimateWeight, minimaxEstimateWeight = 0.1, 1.5
)

// simplify runs passes until it is down to the goal's triangles, or else returns
// what stopped it.
func (s *simplifier) simplify(ctx context.Context, g goal) Obstacle {
	target := g.triangles
	s.squaredErrorLimit = float32(g.maxEstimate * g.maxEstimate)
	s.minimax = g.minimax
	weight := float32(estimateWeight)
	if s.minimax {
		weight = minimaxEstimateWeight
	}
	s.estimateScale = float32(weight * areaWeight(2*s.area/float32(max(target, s.triangleCount/4, 1))))
	parallel.Ranges(ctx, len(s.points), parallel.Grain, func(lo, hi int) {
		for p := lo; p < hi; p++ {
			if point := &s.points[p]; s.cost[p] == infinity && point.blockedBy == byErrorLimit && point.leastError <= s.squaredErrorLimit {
				s.cost[p] = 0 // to be tried under the new limit
			}
		}
	})
	for i := range s.components.list {
		s.rankComponent(i)
	}
	for stalledPasses := 0; s.triangleCount > target && ctx.Err() == nil; {
		needed := (s.triangleCount - target + 1) / 2 // most collapses remove two triangles
		extra, extraBuckets := needed/4, uint32(bucketsPerOctave/2)
		if s.triangleCount < len(s.faces) && !s.fitsCache() {
			// Stale costs make many candidates fail, and the sparse passes that would follow miss the cache.
			extra, extraBuckets = needed/2, bucketsPerOctave
		}
		chunk := s.chunkTriangles
		if needed <= min(target/128, chunk/8)+1 {
			// One chunk can stop exactly on the target, and so save a tail of tiny passes.
			extra = 3 * needed
			chunk = 0
		}
		pass, exhausted := s.planPass(ctx, needed, extra, extraBuckets)
		if pass.lastShare == 0 { // nothing has a cost
			return s.mainObstacle()
		}
		before := s.triangleCount
		s.pruneComponents(ctx, pass, target)
		s.runPass(ctx, pass, chunk, target)
		if s.afterPass != nil {
			s.afterPass(s.triangleCount)
		}
		// Trying a point may raise its cost past the threshold, so one stalled pass proves nothing.
		stalledPasses++
		if !exhausted || before-s.triangleCount > before/1024 {
			stalledPasses = 0
		} else if stalledPasses == 3 && s.triangleCount > target {
			return s.mainObstacle()
		}
	}
	return ""
}

// runPass works in chunks of the given number of triangles, or in one if that is 0.
func (s *simplifier) runPass(ctx context.Context, pass passPlan, chunkTriangles, target int) {
	width := len(s.points)
	if chunkTriangles > 0 {
		// A chunk spans more numbers as its points go, and so keeps its size.
		width = max(chunkTriangles/2*len(s.triangles)/s.triangleCount, 1)
	}
	pending := parallel.Map(ctx, len(s.points), width, func(lo, hi int) []uint32 { return memory.Keep(pass.candidates(s.cost, lo, hi)) })
	for s.triangleCount > target {
		removed := make([]int, len(pending))
		total := 0
		for _, points := range pending {
			total += len(points)
		}
		parallel.For(ctx, len(pending), func(i int) {
			if len(pending[i]) == 0 {
				return
			}
			owned := pointRange{uint32(i * width), uint32(min((i+1)*width, len(s.points)))}
			quota := parallel.Blocks((s.triangleCount-target)*len(pending[i]), total) // so that together they stop on the target
			w := s.newWorker()
			removed[i], pending[i] = w.runChunk(pending[i], owned, pass.threshold, quota)
			w.release()
		})
		for _, count := range removed {
			s.triangleCount -= count
		}
		if len(pending) == 1 {
			return
		}
		var wider [][]uint32
		for group := range slices.Chunk(pending, chunkGrowth) {
			wider = append(wider, memory.Concat(group...))
		}
		pending = wider
		width *= chunkGrowth
	}
}

const (
	blockCandidates = blockPoints / 2
	// Where more than one point in denseShare is a candidate, loading them all is quicker than loading their fans.
	denseShare = 12
)

// runChunk tries the candidates until it has removed its quota of triangles, and
// defers those whose fans it does not own. It works in blocks that fit the cache.
func (w *worker) runChunk(candidates []uint32, owned pointRange, threshold float32, quota int) (removed int, deferred []uint32) {
	cheap := threshold / 3
	if !w.fitsCache() { // its passes take more extra candidates, which should wait for the second sweep
		cheap = float32(threshold * 0.5)
	}
	for done := 0; done < len(candidates); {
		block := candidates[done:min(done+blockCandidates, len(candidates))]
		done += len(block)
		span := pointRange{block[0], block[len(block)-1] + 1}
		dense := int(span.hi-span.lo) < denseShare*len(block)
		if dense {
			memory.Trim()
			w.prefetchBlock(span)
		}
		// Two sweeps, the cheapest points in the first, do as well as a priority queue, and read memory in order.
		limit := parallel.Blocks(quota*done, len(candidates))
		for _, cost := range [...]float32{cheap, threshold} {
			later := block[:0]
			for i := 0; i < len(block) && removed < limit; i++ {
				if i%prefetchBatch == 0 && !dense && !w.fitsCache() {
					memory.Trim() // the widest chunks touch a little of every page
					w.prefetchFans(block[i:min(i+prefetchBatch, len(block))], cost)
				}
				p := block[i]
				if w.cost[p] <= cost {
					complete := w.collectFan(&w.from, p)
					if !w.from.within(owned) {
						deferred = append(deferred, p)
						continue
					}
					removed += w.tryCollapse(complete, cost)
				}
				if w.cost[p] <= threshold {
					later = append(later, p)
				}
			}
			block = later
		}
	}
	slices.Sort(deferred)
	return removed, deferred
}

// mainObstacle returns what blocks the most points.
func (s *simplifier) mainObstacle() Obstacle {
	var counts [blockerCount]int
	for i := range s.points {
		counts[s.points[i].blockedBy]++
	}
	// Some points are always blocked by topology, and the caller cannot do anything about it.
	counts[byTopology] /= 8
	main := byTopology
	for o := main; o < blockerCount; o++ {
		if counts[o] > counts[main] {
			main = o
		}
	}
	if main == bySeam {
		return s.mainSeams()
	}
	return [blockerCount]Obstacle{byTopology: Topology, byLock: LockedBorders, byErrorLimit: ErrorLimit}[main]
}

// mainSeams returns the kind of seam that most of the remaining points on one lie on.
func (s *simplifier) mainSeams() Obstacle {
	var all, inTexture int
	for p := range s.points {
		if s.onSeam[p] && s.points[p].live {
			all++
			if s.onTextureSeam(uint32(p)) {
				inTexture++
			}
		}
	}
	if inTexture > 0 && 2*inTexture >= all {
		return Seams
	}
	return LabelSeams
}

func (s *simplifier) onTextureSeam(p uint32) bool {
	first, end := s.wedgesAt(p)
	for _, set := range s.uvSets {
		for w := first + 1; w < end; w++ {
			if d := set.at(w).Sub(set.at(first)); max(d.X, -d.X, d.Y, -d.Y) > set.tolerance {
				return true
			}
		}
	}
	return false
}

// Costs fall into buckets by their exponent and the first bits of their mantissa.
const (
	bucketShift      = 19
	bucketCount      = 1 << (31 - bucketShift)
	bucketsPerOctave = 1 << (23 - bucketShift)
)

func bucketOf(cost float32) uint32 { return math.Float32bits(cost) >> bucketShift % bucketCount }

// A passPlan takes every point in the buckets below lastBucket, and a share of that one.
type passPlan struct {
	lastBucket uint32
	lastShare  float32
	threshold  float32 // the highest cost in lastBucket
}

// planPass picks the cheapest points from a histogram of the costs. Some will cost
// more once their neighbours have gone, so it adds extra ones, from up to extraBuckets
// above those that are needed. exhausted says that there were too few.
func (s *simplifier) planPass(ctx context.Context, needed, extra int, extraBuckets uint32) (plan passPlan, exhausted bool) {
	histograms := parallel.Map(ctx, len(s.cost), 2*parallel.Grain, func(lo, hi int) *histogram { return newHistogram(s.cost[lo:hi]) })
	defer func() {
		for _, h := range histograms {
			h.release()
		}
	}()
	first, end := bucketOf(infinity), uint32(0)
	for _, h := range histograms {
		first, end = min(first, h.lowest), max(end, h.highest)
	}
	taken := 0
	for last := first; last < end && taken < needed+extra; last = nextBucket(histograms, last, end) {
		count := 0
		for _, h := range histograms {
			count += int(h.counts[last])
		}
		if count > 0 {
			plan = passPlan{
				lastBucket: last,
				lastShare:  min(float32(needed+extra-taken)/float32(count), 1),
				threshold:  math.Float32frombits((last+1)<<bucketShift - 1),
			}
		}
		taken += count
		if taken >= needed {
			end = min(end, last+1+extraBuckets)
		}
	}
	return plan, taken < needed
}

type histogram struct {
	counts          [bucketCount]uint32
	used            [bucketCount / 64]uint64 // a bit for each bucket, since a small mesh fills few
	lowest, highest uint32                   // the buckets of the finite costs lie in [lowest, highest)
}

var histogramPool = sync.Pool{New: func() any { return new(histogram) }}

func (h *histogram) release() {
	for word, used := range &h.used {
		if used != 0 {
			clear(h.counts[64*word:][:64])
			h.used[word] = 0
		}
	}
	histogramPool.Put(h)
}

// nextBucket returns the first after some bucket that any histogram uses, or end.
func nextBucket(histograms []*histogram, after, end uint32) uint32 {
	for b := after + 1; b < end; b += 64 - b%64 {
		var used uint64
		for _, h := range histograms {
			used |= h.used[b/64] >> (b % 64)
		}
		if used != 0 {
			return b + uint32(bits.TrailingZeros64(used))
		}
	}
	return end
}

func newHistogram(costs []float32) *histogram {
	h := histogramPool.Get().(*histogram)
	lowest, highest := bucketOf(infinity), uint32(0)
	for lo := 0; lo < len(costs); lo += lanes.Max {
		for i := range costsAtMost(costs[lo:], math.Nextafter32(infinity, 0)).All() {
			b := bucketOf(costs[lo+i])
			h.counts[b]++
			h.used[b/64] |= 1 << (b % 64)
			lowest, highest = min(lowest, b), max(highest, b+1)
		}
	}
	h.lowest, h.highest = lowest, highest
	return h
}

// candidates returns the points in [lo, hi) that the pass takes.
func (p passPlan) candidates(costs []float32, lo, hi int) (chosen []uint32) {
	credit := float32(1)
	for ; lo < hi; lo += lanes.Max {
		for i := range costsAtMost(costs[lo:hi], p.threshold).All() {
			if bucketOf(costs[lo+i]) == p.lastBucket {
				credit += p.lastShare
				if credit < 1+p.lastShare {
					continue
				}
				credit--
			}
			chosen = append(chosen, uint32(lo+i))
		}
	}
	return chosen
}

// costsAtMost looks at the first lanes.Max costs, or as many as there are.
func costsAtMost(costs []float32, limit float32) lanes.Mask {
	if len(costs) >= lanes.Max {
		return atMost(lanes.Max, (*lanes.Floats)(costs), limit)
	}
	var padded lanes.Floats
	return atMost(copy(padded[:], costs), &padded, limit)
}

//vectorize:kernel
func atMostAt(i int, values *lanes.Floats, limit float32) bool { return values[i] <= limit }
