package geometry

import (
	"context"
	"encoding/binary"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/thor-world/thorctl/internal/base/lanes"
	"github.com/thor-world/thorctl/internal/base/parallel"
	"github.com/thor-world/thorctl/internal/base/vecmath"
	"github.com/thor-world/thorctl/internal/format/gltf"
	"github.com/thor-world/thorctl/internal/scene"
	"github.com/thor-world/thorctl/meshopt"
)

const (
	normalBits = 8
	// colorExponent resolves the darkest steps of 8-bit sRGB in linear light.
	colorExponent = -12
)

// A vertexFormat is how an attribute is stored. Its Stream has only a stride and a filter.
type vertexFormat struct {
	Attribute
	pack packer
}

// A packer packs the values of some vertices into elements that lie stride bytes apart.
type packer func(elements []byte, stride int, values []float32)

// newFormat returns one that packs a vertex at a time.
func newFormat(name string, width int, component gltf.ComponentType, filter meshopt.Filter, pack func(element []byte, value []float32)) vertexFormat {
	f := newBatchFormat(name, width, component, filter, nil)
	size := f.Stream.Stride
	f.pack = func(elements []byte, stride int, values []float32) {
		for n := range len(values) / width {
			pack(elements[n*stride:][:size], values[n*width:][:width])
		}
	}
	return f
}

func newBatchFormat(name string, width int, component gltf.ComponentType, filter meshopt.Filter, pack packer) vertexFormat {
	stream := meshopt.Stream{Mode: meshopt.Attributes, Filter: filter, Stride: (width*component.Size() + 3) &^ 3}
	return vertexFormat{Attribute{Name: name, Width: width, Component: component, Normalized: component.Size() == 1, Stream: stream}, pack}
}

func (s *Spec) floatPositions() bool { return s.Floats || !s.Lattice.fits16Bits() }

// Scale returns the factor from the positions that a loader decodes to the mesh's
// units. It is what Geometry.Scale will be, known without a build.
func (s *Spec) Scale() float64 {
	if s.floatPositions() {
		return 1
	}
	return s.Lattice.Step
}

// positionFormat stores whole numbers of lattice steps.
func positionFormat(spec *Spec) vertexFormat {
	step, exponent := float32(spec.Lattice.Step), math.Ilogb(spec.Lattice.Step)
	if !spec.Lattice.fitsFilter() {
		return newFormat(scene.Position, 3, gltf.Float32, meshopt.NoFilter, func(element []byte, steps []float32) {
			for k, x := range steps {
				binary.LittleEndian.PutUint32(element[4*k:], math.Float32bits(float32(x*step)))
			}
		})
	}
	if spec.floatPositions() {
		return newBatchFormat(scene.Position, 3, gltf.Float32, meshopt.Exponential, exponentialPacker(3, 1, exponent))
	}
	return newBatchFormat(scene.Position, 3, gltf.Uint16, meshopt.NoFilter, func(elements []byte, stride int, steps []float32) {
		for n, p := range lanes.Vectors(steps) {
			binary.LittleEndian.PutUint64(elements[n*stride:], uint64(int32(p.X))|uint64(int32(p.Y))<<16|uint64(int32(p.Z))<<32)
		}
	})
}

// unpackPosition returns the lattice steps of a decoded element of positionFormat.
func unpackPosition(element []byte, spec *Spec) vecmath.Vec3f {
	var steps [3]float32
	for k := range steps {
		if len(element) == 8 {
			steps[k] = float32(binary.LittleEndian.Uint16(element[2*k:]))
		} else {
			steps[k] = math.Float32frombits(binary.LittleEndian.Uint32(element[4*k:])) / float32(spec.Lattice.Step)
		}
	}
	return vecmath.FromArray(steps)
}

// formatOf chooses the smallest format that is accurate enough, for any attribute but the position.
func formatOf(ctx context.Context, a scene.Attribute, spec *Spec) vertexFormat {
	switch {
	case a.Deforms():
		return deformFormat(ctx, a, spec)
	case a.Storage != scene.Storage{}:
		f := newFormat(a.Name, a.Width, gltf.ComponentType(a.Storage.Component), meshopt.NoFilter, func(element []byte, value []float32) {
			gltf.PackIntegers(element, value, a.Storage)
		})
		f.Normalized = a.Storage.Normalized
		return f
	case a.Name == scene.Normal:
		return newBatchFormat(a.Name, 3, gltf.Int8, meshopt.Octahedral, packNormals)
	case a.Name == scene.Tangent:
		return newBatchFormat(a.Name, 4, gltf.Int8, meshopt.Octahedral, packTangents)
	case strings.HasPrefix(a.Name, scene.Color):
		return colorFormat(ctx, a)
	case strings.HasPrefix(a.Name, scene.TexCoord):
		// Fixed point compresses as well as integers do, but needs no texture
		// transform to undo it, so materials stay as they are and tiling works.
		return fixedPointFormat(ctx, a, spec.uvExponent(a.Name))
	}
	return floatFormat(a)
}

// fixedPointFormat rounds to multiples of a power of two, unless the range is too wide for the filter.
func fixedPointFormat(ctx context.Context, a scene.Attribute, exponent int) vertexFormat {
	if float64(largestMagnitude(ctx, a.Values)) >= math.Ldexp(1, 22+exponent) {
		return floatFormat(a)
	}
	exponent = min(max(exponent, -maxExponent), maxExponent)
	return newBatchFormat(a.Name, a.Width, gltf.Float32, meshopt.Exponential, exponentialPacker(a.Width, float32(math.Ldexp(1, -exponent)), exponent))
}

func largestMagnitude(ctx context.Context, values []float32) float32 {
	parts := parallel.Map(ctx, len(values), 4*parallel.Grain, func(lo, hi int) (largest uint32) {
		for _, x := range values[lo:hi] {
			largest = max(largest, magnitudeBits(x))
		}
		return largest
	})
	return math.Float32frombits(slices.Max(append(parts, 0)))
}

func floatFormat(a scene.Attribute) vertexFormat {
	return newFormat(a.Name, a.Width, gltf.Float32, meshopt.NoFilter, func(element []byte, value []float32) {
		for k, x := range value {
			binary.LittleEndian.PutUint32(element[4*k:], math.Float32bits(x))
		}
	})
}

// colorFormat keeps bytes as bytes. Other colours would band in the dark.
func colorFormat(ctx context.Context, a scene.Attribute) vertexFormat {
	scaled := func(x float32) float64 { return float64(float64(min(max(x, 0), 1)) * 255) }
	if allValues(ctx, a.Values, func(x float32) bool { return math.Abs(scaled(x)-math.Round(scaled(x))) < 0.01 }) {
		return newFormat(a.Name, a.Width, gltf.Uint8, meshopt.NoFilter, func(element []byte, color []float32) {
			for k, x := range color {
				element[k] = byte(math.Round(scaled(x)))
			}
		})
	}
	return newFormat(a.Name, a.Width, gltf.Float32, meshopt.Exponential, func(element []byte, color []float32) {
		for k, x := range color {
			meshopt.PackExponential(element[4*k:4*k+4], min(max(x, 0), 1), colorExponent)
		}
	})
}

func (s *Spec) uvExponent(name string) int {
	if set, err := strconv.Atoi(strings.TrimPrefix(name, scene.TexCoord)); err == nil && set >= 0 && set < len(s.UVExponents) {
		return s.UVExponents[set]
	}
	return DefaultUVExponent
}

func handedness(w float32) float32 {
	if w < 0 {
		return -1
	}
	return 1
}

func allValues(ctx context.Context, values []float32, holds func(float32) bool) bool {
	return !slices.Contains(parallel.Map(ctx, len(values), 4*parallel.Grain, func(lo, hi int) bool {
		for _, x := range values[lo:hi] {
			if !holds(x) {
				return false
			}
		}
		return true
	}), false)
}
