package geometry

import (
	"context"
	"math"
	"slices"

	"github.com/thor-world/thorctl/internal/base/memory"
	"github.com/thor-world/thorctl/internal/base/parallel"
	"github.com/thor-world/thorctl/internal/base/vecmath"
)

// Points of two placements coincide only as closely as their transforms were rounded, and
// meshes of any size may lie side by side. So they are paired by halving space, not by hashing.

// A sample is a placedPoint in the world.
type sample struct {
	placedPoint
	at    [3]float64
	reach float64 // within which another counts as the same point
}

// How far apart a source may have two copies of a point, as shares of a length.
const (
	floatRounding = 0x1p-22
	quantization  = 0x1p-13
)

// raggedOutline times the square root of a mesh's triangles is about three times the outline of a square tile.
const raggedOutline = 8

// toleranceOf allows for a source that was quantized a mesh at a time, unless the mesh is ragged, as
// the pieces are of one that was split by its indices. Such a source has its cracks already, and
// to keep them narrow would take most of a coarse level's triangles.
func toleranceOf(mesh PlacedMesh, o outline) float64 {
	triangles := 0
	for _, p := range mesh.Primitives {
		triangles += p.TriangleCount()
	}
	if len(o)*len(o) > raggedOutline*raggedOutline*triangles {
		return floatRounding * mesh.Lattice.Side
	}
	return quantization * mesh.Lattice.Side
}

func (f *borderFinder) worldOf(p placedPoint) vecmath.Vec3 {
	return f.placements[p.placement].world.Apply(f.pointOf(p).at.Float64())
}

func (f *borderFinder) sampleOf(p placedPoint) sample {
	const shareOfEdge = 0.25
	in, at := &f.placements[p.placement], f.worldOf(p)
	rounding := max(in.scale*f.tolerances[in.mesh], floatRounding*at.MaxNorm())
	return sample{p, at.Array(), min(rounding, shareOfEdge*in.scale*float64(f.pointOf(p).shortest))}
}

// samplesOf returns every point of the chosen placements.
func (f *borderFinder) samplesOf(ctx context.Context, chosen []bool) []sample {
	starts := memory.Make[int](len(f.placements) + 1)
	for i, p := range f.placements {
		starts[i+1] = starts[i]
		if chosen[i] {
			starts[i+1] += len(f.outlines[p.mesh])
		}
	}
	samples := memory.Make[sample](starts[len(f.placements)])
	parallel.For(ctx, len(f.placements), func(i int) {
		for n := range starts[i+1] - starts[i] {
			samples[starts[i]+n] = f.sampleOf(placedPoint{uint32(i), uint32(n)})
		}
	})
	return samples
}

// maxCompared is how many samples are compared with each other. More meet at one point only if most are copies.
const maxCompared = 16

// A contact is two samples, of different placements, that are within each other's reach.
type contact = [2]placedPoint

// appendContacts may append one twice, and it overwrites the samples.
func (f *borderFinder) appendContacts(ctx context.Context, found []contact, samples []sample) []contact {
	if !slices.ContainsFunc(samples, func(s sample) bool { return s.placement != samples[0].placement }) {
		return found
	}
	box, leastReach := vecmath.EmptyBox[float64](), math.Inf(1)
	for i := range samples {
		box.Add(vecmath.FromArray(samples[i].at))
		if samples[i].reach < leastReach {
			leastReach = samples[i].reach
		}
	}
	sides, side := box.Max.Sub(box.Min).Array(), box.LongestSide()
	axis := slices.Index(sides[:], side)
	low := box.Min.Array()[axis]
	plane := low + float64(0.4871*side) // off the middle, where tiles like to meet
	if len(samples) <= maxCompared || side <= leastReach || plane == low || plane == box.Max.Array()[axis] {
		return f.compare(found, samples)
	}

	below := partition(samples, func(s *sample) bool { return s.at[axis] < plane })
	near := below + partition(samples[below:], func(s *sample) bool { return s.at[axis]-s.reach < plane })
	// Those just above the plane take part on both sides. Below it they count as on it, so that the box shrinks.
	saved := slices.Clone(samples[below:near])
	for i := below; i < near; i++ {
		samples[i].at[axis] = plane
	}
	if len(samples) < parallel.Grain {
		found = f.appendContacts(ctx, found, samples[:near])
		copy(samples[below:], saved)
		return f.appendContacts(ctx, found, samples[below:])
	}
	above := samples[near:]
	if len(saved) > 0 {
		above = memory.Concat(saved, above)
	}
	var others []contact
	parallel.Do(ctx, func() { found = f.appendContacts(ctx, found, samples[:near]) }, func() { others = f.appendContacts(ctx, nil, above) })
	return memory.Append(found, others...)
}

func (f *borderFinder) compare(found []contact, samples []sample) []contact {
	for i := range samples {
		a := &samples[i]
		for k := i + 1; k < min(i+maxCompared, len(samples)); k++ {
			b := &samples[k]
			if math.Abs(a.at[0]-b.at[0])+math.Abs(a.at[1]-b.at[1])+math.Abs(a.at[2]-b.at[2]) > 4*a.reach || a.placement == b.placement {
				continue
			}
			if f.worldOf(a.placedPoint).Sub(f.worldOf(b.placedPoint)).MaxNorm() <= min(a.reach, b.reach) {
				found = memory.Append(found, contact{a.placedPoint, b.placedPoint})
			}
		}
	}
	return found
}

// partition moves the samples that first accepts to the front, and returns their number.
func partition(samples []sample, first func(*sample) bool) (count int) {
	for end := len(samples); count < end; {
		switch {
		case first(&samples[count]):
			count++
		case !first(&samples[end-1]):
			end--
		default:
			samples[count], samples[end-1] = samples[end-1], samples[count]
		}
	}
	return count
}
