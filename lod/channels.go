package lod

import (
	"context"
	"math"

	"github.com/thor-world/thorctl/internal/geom"
	"github.com/thor-world/thorctl/internal/memory"
	"github.com/thor-world/thorctl/internal/parallel"
)

// What a unit of each attribute costs, as a share of the local edge length.
var (
	normalWeight = tune("NW", 0.5)
	colorWeight  = tune("CW", 1)
	// slideWeight applies to a texture's slide, measured along the surface.
	slideWeight = tune("UW", 0.25)
)

// channels are the attribute values that have a price, weighted, in one row for each wedge.
type channels struct {
	values []float32
	width  int
	normal int // where the normal starts in a row, or -1
	colors []int
}

func (c *channels) row(wedge uint32) []float32 {
	at := int(wedge) * c.width
	return c.values[at : at+c.width : at+c.width]
}

// shadingNormal returns a wedge's normal, not of unit length.
func (c *channels) shadingNormal(wedge uint32) vec {
	return geom.At(c.values[int(wedge)*c.width+c.normal:], 0)
}

func newChannels(ctx context.Context, o *original, attributes []Attribute) channels {
	c := channels{normal: -1}
	weights := make([]float32, len(attributes))
	for i, attribute := range attributes {
		switch attribute.Kind {
		case Normal:
			weights[i], c.normal = normalWeight, c.width
		case Color:
			weights[i] = colorWeight
			for k := range attribute.Width {
				c.colors = append(c.colors, c.width+k)
			}
		case TexCoord:
			weights[i] = float32(slideWeight * o.edgesPerTexCoord(attribute.Values))
		}
		if weights[i] > 0 {
			c.width += attribute.Width
		}
	}
	c.values = memory.Make[float32](len(o.source) * c.width)
	parallel.Ranges(ctx, len(o.source), parallel.Grain, func(lo, hi int) {
		column := 0
		for i, attribute := range attributes {
			if weights[i] == 0 {
				continue
			}
			for w := lo; w < hi; w++ {
				row := c.values[w*c.width+column:]
				for k, value := range attribute.Values[int(o.source[w])*attribute.Width:][:attribute.Width] {
					// The clamp keeps the squares of absurd values finite.
					row[k] = min(max(value*weights[i], -1e6), 1e6)
				}
			}
			column += attribute.Width
		}
	})
	return c
}

// edgesPerTexCoord returns how many typical edges one unit of texture
// coordinates spans, judged from a sample of the triangles.
func (o *original) edgesPerTexCoord(uv []float32) float32 {
	var area, count float64
	for t := 0; t < len(o.faces); t += 1 + len(o.faces)/4096 {
		var corner [3]geom.Vec3
		for k, w := range o.faces[t].wedge {
			corner[k] = geom.V(uv[2*o.source[w]], uv[2*o.source[w]+1], 0).Wide()
		}
		area += corner[1].Sub(corner[0]).Cross(corner[2].Sub(corner[0])).Len()
		count++
	}
	if area == 0 {
		return 0
	}
	// A palette texture has next to no area, and its noise must not be magnified.
	return float32(min(math.Sqrt(count/area), 2048))
}

// seamBetween reports whether two vertices differ in an attribute whose seams are kept.
func seamBetween(attributes []Attribute, a, b uint32) bool {
	for i := range attributes {
		attribute := &attributes[i]
		if attribute.Kind != TexCoord && attribute.Kind != Label {
			continue
		}
		others := attribute.Values[int(b)*attribute.Width:]
		for k, value := range attribute.Values[int(a)*attribute.Width:][:attribute.Width] {
			if difference := value - others[k]; max(difference, -difference) > attribute.Tolerance {
				return true
			}
		}
	}
	return false
}

// colorEdgeBetween reports whether two wedges differ visibly in colour.
func (c *channels) colorEdgeBetween(a, b uint32) bool {
	for _, k := range c.colors {
		if difference := c.row(a)[k] - c.row(b)[k]; max(difference, -difference) > colorWeight/32 {
			return true
		}
	}
	return false
}
