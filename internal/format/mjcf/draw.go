package mjcf

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/thor-world/thorctl/internal/base/memo"
	"github.com/thor-world/thorctl/internal/base/parallel"
	"github.com/thor-world/thorctl/internal/base/vecmath"
	"github.com/thor-world/thorctl/internal/format/soup"
	"github.com/thor-world/thorctl/internal/scene"
	"github.com/thor-world/thorctl/internal/scene/rig"
)

// A geometry is vertices that geoms share. It stays as its file has it, or at unit size, and
// each node's transform does the rest. So it is simplified once, wherever and however large it
// is drawn.
type geometry struct {
	*scene.Primitive
	name   string
	origin vecmath.Vec3 // see [scene.Mesh.Origin]
}

// A geomInstance is a visible geom with the geometry and material of its node.
type geomInstance struct {
	*geom
	geometry    *geometry
	local       vecmath.Affine // from the geometry to the geom's frame
	materialKey materialKey
	infinite    [2]bool // whether it is a plane with no end along X, and along Y

	neighbors *neighbors // or nil
}

func (d *geomInstance) world() vecmath.Affine { return d.pose.affine().Mul(d.local) }

// keepsOwnMaterial reports whether a robot's mesh has a material that says more than the robot's does.
func (d *geomInstance) keepsOwnMaterial() bool {
	own := d.geometry.Material
	return d.kind == "mesh" && d.mesh.model.isURDF && own != nil && (d.material == nil || len(own.Textures) > 0)
}

// pieceOfMesh is the item of a node that draws what no geom of MJCF could: one piece of a
// robot's mesh, or a material of the mesh's own.
const pieceOfMesh = -1

// geomNodes returns the nodes of some geoms, and the index of each one's item.
func (l *loader) geomNodes(ctx context.Context, geoms []*geom) (nodes []scene.Node, items []int) {
	instances := l.instantiate(ctx, geoms)
	materials := l.buildMaterials(ctx, instances)
	if l.err != nil {
		return nil, nil
	}
	sizeInfinitePlanes(instances)
	l.findNeighbors(ctx, instances)

	type geometryKey struct {
		shape *geometry
		texGen
	}
	type meshKey struct {
		geometryKey
		material  *scene.Material
		neighbors *neighbors
	}
	var fill []func()
	vertices, meshes := map[geometryKey]func() *scene.Primitive{}, map[meshKey]*scene.Mesh{}
	nodes, spaces := make([]scene.Node, len(instances)), map[textureSpaceKey]textureSpace{}
	for i, d := range instances {
		key := meshKey{geometryKey{d.geometry, l.texGenFor(d, spaces)}, materials[d.materialKey], d.neighbors}
		if d.keepsOwnMaterial() {
			key.material = d.geometry.Material
		}
		if vertices[key.geometryKey] == nil {
			if key.texGen != (texGen{}) && !l.chargeMeshPass(d.at, meshPass{"map", d.geometry.Primitive}) {
				return nil, nil
			}
			vertices[key.geometryKey] = sync.OnceValue(func() *scene.Primitive { return key.apply(key.shape.Primitive) })
		}
		if meshes[key] == nil {
			mesh, primitive := &scene.Mesh{Name: d.geometry.name, Origin: d.geometry.origin}, vertices[key.geometryKey]
			if d.neighbors != nil {
				mesh.Neighbors = d.neighbors.patches
			}
			meshes[key] = mesh
			fill = append(fill, func() {
				mesh.Primitives = []*scene.Primitive{new(*primitive())}
				mesh.Primitives[0].Material = key.material
			})
		}
		member := &rig.Member{Body: d.body, Geom: d.number}
		if d.tag != "geom" {
			member.Shape = d.tag
		}
		nodes[i] = scene.Node{Name: d.name, Parent: d.body - 1, World: rig.YUp.Mul(d.world()), Mesh: meshes[key], Member: member}
		items = append(items, d.item)
		if d.kind == "mesh" && (d.keepsOwnMaterial() || len(l.geometries[d.mesh]) > 1) {
			items[i] = pieceOfMesh
			l.drawnInPieces = append(l.drawnInPieces, d.item)
		}
	}
	if l.err == nil {
		parallel.Do(ctx, fill...)
	}
	return nodes, items
}

// instantiate gives each geom its geometry, and drops those that have none.
func (l *loader) instantiate(ctx context.Context, geoms []*geom) (instances []*geomInstance) {
	meshes, solids := l.loadMeshes(ctx, geoms), primitiveCache{}
	for _, g := range geoms {
		d := &geomInstance{geom: g}
		switch pieces := meshes[g.mesh]; {
		case l.err != nil:
			return nil
		case l.input.GeomsOnly && (g.kind == "hfield" || g.kind == "sdf"):
			l.warnOfOldRecipe(g.at, "a geom of the type "+g.kind)
			continue
		case g.generated != nil:
			d.geometry = l.generate(ctx, g)
			d.local = vecmath.Affine{Linear: vecmath.Diagonal(cmp.Or(g.generated.scale, vecmath.V(1., 1, 1)))}
			if d.geometry == nil {
				continue
			}
		case g.mesh == nil && g.kind == "sdf":
			l.warnUnsupported(g.at, "the geometry of a plugin", fixUseMesh)
			continue
		case g.mesh != nil && pieces == nil:
			continue
		case g.kind == "mesh" || g.kind == "sdf":
			g.kind = "mesh"
			if len(pieces) > 1 { // none of which is the whole geom
				g.number = nil
				l.chargeItems(g.at, len(pieces))
			}
			for _, piece := range pieces {
				instances = append(instances, &geomInstance{geom: g, geometry: piece, local: g.mesh.transform().Mul(vecmath.Translation(piece.origin))})
			}
			continue
		case g.mesh != nil && g.kind != "plane":
			box := l.inertiaBox(ctx, g.mesh, pieces)
			if box == nil {
				return nil
			}
			box.fit(g)
			fallthrough
		default:
			d.geometry, d.local = solids.get(g.kind, g.size)
			l.fail(g.at.checkLimit(maxPrimitiveShapes, int64(len(solids))))
			if l.err != nil {
				return nil
			}
		}
		instances = append(instances, d)
	}
	for key, s := range solids {
		s.Primitive = key.build()
	}
	return instances
}

// generate returns nil for a shape with no triangles, or if it fails.
func (l *loader) generate(ctx context.Context, g *geom) *geometry {
	if g.generated.built == nil {
		p, err := g.generated.build(ctx)
		if err == nil && slices.ContainsFunc(p.Attributes, func(a scene.Attribute) bool { return slices.ContainsFunc(a.Values, soup.NotFinite) }) {
			err = g.at.message("bad-mesh", "the %s is too large for a 32-bit float", g.kind).WithFix("check its sizes")
		}
		if err != nil {
			l.fail(err)
			return nil
		}
		g.generated.built = &geometry{Primitive: p, name: g.kind}
	}
	if len(g.generated.built.Indices) == 0 {
		return nil
	}
	return g.generated.built
}

// sizeInfinitePlanes makes each infinite plane reach twice as far as anything else does.
func sizeInfinitePlanes(instances []*geomInstance) {
	infinite := func(d *geomInstance) bool { return d.kind == "plane" && min(d.size.X, d.size.Y) <= 0 }
	if !slices.ContainsFunc(instances, infinite) {
		return
	}
	all, boxes := vecmath.EmptyBox[float64](), map[*geometry]vecmath.Box[float32]{}
	for _, d := range instances {
		if _, known := boxes[d.geometry]; !known {
			boxes[d.geometry] = vecmath.Bounds(d.geometry.Positions())
		}
		for _, corner := range boxes[d.geometry].Corners() {
			all.Add(d.world().Apply(corner.Float64()))
		}
	}
	for _, d := range instances {
		if !infinite(d) {
			continue
		}
		reach := 0.5
		for _, corner := range all.Corners() {
			reach = max(reach, corner.Sub(d.pose.position).Len())
		}
		half := math.Ceil(2 * reach)
		d.infinite = [2]bool{d.size.X <= 0, d.size.Y <= 0}
		d.size = vecmath.V(cmp.Or(max(d.size.X, 0), half), cmp.Or(max(d.size.Y, 0), half), 1)
		d.local.Linear = vecmath.Diagonal(d.size)
	}
}

// maxPatches bounds the work, since each patch is simplified with all the others loaded.
const maxPatches = 64

// A patchSet is the meshes that one body draws with one transform. A geom has only one
// material, so exporters split a surface into such patches.
type patchSet struct {
	patches   []*scene.Primitive
	neighbors map[*scene.Primitive]*neighbors
}

// neighbors are the patches that one touches, directly or through others.
type neighbors struct{ patches []*scene.Primitive }

// findNeighbors records, for each instance, the meshes that share a border with it, so that
// simplification opens no cracks.
func (l *loader) findNeighbors(ctx context.Context, instances []*geomInstance) {
	type place struct {
		body  int
		world vecmath.Affine
	}
	patches := map[place][]*scene.Primitive{}
	for _, d := range instances {
		at := place{d.body, d.world()}
		if known := patches[at]; d.kind == "mesh" && len(known) <= maxPatches && !slices.Contains(known, d.geometry.Primitive) {
			patches[at] = append(known, d.geometry.Primitive)
		}
	}
	// Copies of an object share one patchSet, and so their meshes.
	var jobs []func()
	byPatches, patchSets := map[string]*patchSet{}, map[place]*patchSet{}
	for _, d := range instances {
		at := place{d.body, d.world()}
		own := patches[at]
		if len(own) < 2 || len(own) > maxPatches || patchSets[at] != nil {
			continue
		}
		var key string
		for _, p := range own {
			key += fmt.Sprintf("%p", p)
		}
		if byPatches[key] == nil {
			if slices.ContainsFunc(own, func(p *scene.Primitive) bool { return !l.chargeMeshPass(d.at, meshPass{"match", p}) }) {
				return
			}
			q := &patchSet{patches: own}
			byPatches[key] = q
			jobs = append(jobs, func() { q.findConnected(ctx) })
		}
		patchSets[at] = byPatches[key]
	}
	parallel.Do(ctx, jobs...)
	for _, d := range instances {
		if q := patchSets[place{d.body, d.world()}]; q != nil {
			d.neighbors = q.neighbors[d.geometry.Primitive]
		}
	}
}

// components returns a number for each patch, which is equal for those that are connected.
func (set *patchSet) components(ctx context.Context) []uint32 {
	var positions []float32
	var owners []uint32
	sets := soup.NewUnionFind(len(set.patches))
	for i, p := range set.patches {
		positions = append(positions, p.Positions()...)
		owners = append(owners, slices.Repeat([]uint32{uint32(i)}, p.VertexCount())...)
	}
	points, firsts := soup.Weld(ctx, len(owners), func(v int) soup.VertexKey { return soup.PositionKey(vecmath.At(positions, v)) })
	for v, point := range points {
		sets.Union(owners[v], owners[firsts[point]])
	}
	numbers := make([]uint32, len(set.patches))
	for i := range numbers {
		numbers[i] = sets.Find(uint32(i))
	}
	return numbers
}

func (set *patchSet) findConnected(ctx context.Context) {
	type key struct{ positions memo.Fingerprint }
	keyOf := func() (k key) {
		for _, p := range set.patches {
			k.positions = memo.And(k.positions, memo.FingerprintOf(p.Positions()))
		}
		return k
	}
	components, _ := memo.Shared(ctx, keyOf, func() ([]uint32, int, error) { return set.components(ctx), 0, nil })
	set.neighbors = map[*scene.Primitive]*neighbors{}
	for i, p := range set.patches {
		var others []*scene.Primitive
		for k, other := range set.patches {
			if k != i && components[k] == components[i] {
				others = append(others, other)
			}
		}
		if others != nil {
			set.neighbors[p] = &neighbors{others}
		}
	}
}
