package recipe

import (
	"math"
	"reflect"
	"slices"
)

// LODPolicy says which levels of detail to build.
type LODPolicy struct {
	written
	Ratios       []float64 `json:"ratios,omitempty"` // each level's share of the triangles, falling from 1
	Errors       []float64 `json:"errors,omitempty"` // each level's limit, as a share of the mesh's longest side
	MinTriangles int       `json:"min_triangles,omitempty"`
	Chunk        *Chunk    `json:"chunk,omitempty"` // nil leaves chunking to the compiler
}

// Chunk limits a unit of work: a mesh of more than AboveTriangles is simplified
// in pieces of at most TargetTriangles.
type Chunk struct {
	written
	AboveTriangles  int `json:"above_triangles"`
	TargetTriangles int `json:"target_triangles"`
}

const defaultMinTriangles = 8

var (
	defaultRatios = []float64{1, 0.5, 0.25, 0.1}
	defaultErrors = []float64{0, 0.01, 0.025, 0.06}
)

// Effective returns the policy with its defaults filled in. A MinTriangles of 0
// stays only if Parse read it; 1 asks for the same levels.
func (p LODPolicy) Effective() LODPolicy {
	if len(p.Ratios) == 0 {
		p.Ratios = slices.Clone(defaultRatios)
	}
	if len(p.Errors) == 0 {
		p.Errors = make([]float64, len(p.Ratios))
		for level, ratio := range p.Ratios {
			p.Errors[level] = defaultError(ratio)
		}
	}
	if p.MinTriangles == 0 && !p.has(reflect.TypeOf(p), "min_triangles") {
		p.MinTriangles = defaultMinTriangles
	}
	return p
}

// defaultError joins the default levels with straight lines. Past the last it
// grows as the ratio shrinks.
func defaultError(ratio float64) float64 {
	last := len(defaultRatios) - 1
	limit := min(1, float64(defaultErrors[last]*defaultRatios[last])/ratio)
	for i := last; i > 0; i-- {
		if ratio >= defaultRatios[i] {
			along := (ratio - defaultRatios[i]) / (defaultRatios[i-1] - defaultRatios[i])
			limit = defaultErrors[i] + float64(along*(defaultErrors[i-1]-defaultErrors[i]))
		}
	}
	return math.Round(limit*1e6) / 1e6
}
