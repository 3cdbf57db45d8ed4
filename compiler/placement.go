package compiler

import (
	"github.com/thor-world/thorctl/compiler/recipe"
	"github.com/thor-world/thorctl/internal/geom"
)

// A placement is what a glTF node or instance can hold.
type placement struct {
	translation geom.Vec3
	rotation    geom.Quat
	scale       geom.Vec3
}

// A bake is a linear map, in column-major order, that is applied to a mesh's
// vertices because an instance cannot carry it.
type bake [9]float64

var noBake = bake(geom.Identity3().Array())

// split divides an entry's params. Loaders cannot shear an instance, draw a
// mirrored one inside out, and lose the normals of a flattened one.
func split(params *recipe.Params) (placement, bake) {
	scale, baked := params.S, [3]float64{1, 1, 1}
	mirrored := false
	for k, s := range scale {
		if s == 0 {
			scale[k], baked[k] = 1, 0
		}
		mirrored = mirrored != (s < 0)
	}
	if mirrored {
		scale[0], baked[0] = -scale[0], -baked[0]
	}
	linear := geom.Diagonal(geom.FromArray(baked))
	if params.Shear != nil {
		linear = linear.Mul(geom.Mat3FromArray(*params.Shear))
	}
	b := bake(linear.Array())
	for k := range b {
		b[k] += 0 // -0 would make a second key for the same map
	}
	return placement{geom.FromArray(params.T), geom.QuatFromArray(params.Q).Unit(), geom.FromArray(scale)}, b
}

func bakeOf(entry *recipe.Entry) bake {
	_, b := split(&entry.Params)
	return b
}

func (p placement) affine() geom.Affine { return geom.Compose(p.translation, p.rotation, p.scale) }

// after returns the placement that first takes x to offset + scale × x.
func (p placement) after(offset [3]float64, scale float64) placement {
	return placement{p.affine().Apply(geom.FromArray(offset)), p.rotation, p.scale.Scale(scale)}
}
