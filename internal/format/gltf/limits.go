package gltf

import (
	"cmp"
	"maps"
	"slices"

	"github.com/thor-world/thorctl/internal/base/limit"
	"github.com/thor-world/thorctl/internal/scene"
)

const fixSplit = "split the scene into several files"

var (
	maxJSONDepth       = limit.Limit{Max: 256, Unit: "levels of nesting", Fix: "flatten its extras"}
	maxListItems       = limit.Limit{Max: 1 << 22, Unit: "items in one list or object", Fix: fixSplit}
	maxNodeDepth       = limit.Limit{Max: 1 << 16, Unit: "levels of nodes", Fix: "flatten the hierarchy"}
	maxJoints          = limit.Limit{Max: 1<<16 - 1, Unit: "joints", Fix: "split the skin"}
	maxTargets         = limit.Limit{Max: scene.MaxTargets, Unit: "morph targets", Fix: "split the clip"}
	maxDrawnPrimitives = limit.Limit{Max: 1 << 22, Unit: "instances of primitives", Fix: "join small meshes, or " + fixSplit}
	maxVertices        = limit.Limit{Max: 1 << 29, Unit: "vertices", Fix: fixSplit}
	maxElements        = limit.Limit{Max: 1 << 30, Unit: "elements", Fix: fixSplit}
)

// A file may expand to baseAllowance, and to bytesPerByte more for each byte that it
// and its buffers really have. Compressed scenes expand some tens of times.
const (
	baseAllowance = 128 << 20
	bytesPerByte  = 256
)

// GPU instances have an allowance of their own for each byte as well, since a
// grid of them compresses to less than a byte each.
const instanceBytesPerByte = 4096

// Rough costs in bytes of things other than arrays.
const (
	primitiveBytes = 512 // a primitive's record, or its entry in a recipe and a manifest
	transformBytes = 96
	attributeBytes = 64 // beside its values
	idBytes        = 16 // beside its name
)

// A budget adds up what a file declares, before any of that is allocated.
// Almost anything in glTF may be referred to many times, so a small file can
// keep to every fixed limit and still describe more than any machine holds.
// It is used only by the serial steps, so the same error is named on every run.
type budget struct {
	file              *File
	inputBytes, spent int64
	instanceSpent     int64 // spent from their own allowance
	counted           map[any]bool
	views, accessors  map[int]bool // that have been charged for, which are too many for counted
	bufferErr         error        // the first buffer that could not be read

	triangles, vertices, drawnPrimitives int64
}

func newBudget(f *File) *budget {
	b := &budget{file: f, counted: map[any]bool{}, views: map[int]bool{}, accessors: map[int]bool{}}
	b.credit(f.in.Data)
	b.markNew(scene.SpanOf(f.binaryChunk))
	return b
}

func (b *budget) markNew(key any) bool { return markNew(b.counted, key) }

// markNew adds a key to a set, and reports whether it was not there.
func markNew[K comparable](set map[K]bool, key K) bool {
	before := len(set)
	set[key] = true
	return len(set) > before
}

// credit counts a file as input, once.
func (b *budget) credit(data []byte) {
	if b.markNew(scene.SpanOf(data)) {
		b.inputBytes += int64(len(data))
	}
}

func (b *budget) check(l limit.Limit, n int64, at location) error {
	if n <= l.Max { // without formatting the location
		return nil
	}
	return l.Check(n, b.file.in.Name, at.String())
}

func (b *budget) spend(at location, bytes int64) error {
	b.spent += bytes
	if allowed := baseAllowance + bytesPerByte*b.inputBytes; b.spent > allowed {
		return cmp.Or[error](b.bufferErr, b.file.message("too-large", at.String(), "the file's %d bytes would expand to more than the limit of %d", b.inputBytes, allowed).
			WithFix("if it is sound, export it without compression, with instances in place of copies, or as several files"))
	}
	return nil
}

func (b *budget) spendOnInstances(at location, bytes int64) error {
	covered := min(bytes, instanceBytesPerByte*b.inputBytes-b.instanceSpent)
	b.instanceSpent += covered
	return b.spend(at, bytes-covered)
}

// chargeView charges for decompressing a buffer view, and credits its buffer. Here
// and below, an index out of range is skipped: decoding says what is wrong.
func (b *budget) chargeView(index int) error {
	here := itemRef{"bufferViews", index}
	if index < 0 || index >= len(b.file.BufferViews) || !markNew(b.views, index) {
		return nil
	}
	view := &b.file.BufferViews[index]
	data, err := b.file.buffer(here, view.sourceBuffer())
	b.credit(data)
	b.bufferErr = cmp.Or(b.bufferErr, err)
	packed := view.Extensions.Meshopt()
	if packed == nil {
		return nil
	}
	if err := b.check(maxElements, int64(packed.Count), here); err != nil {
		return err
	}
	const widestStride = 256
	return b.spend(here, int64(max(packed.Count, 0))*int64(min(max(packed.ByteStride, 0), widestStride)))
}

// accessorSize returns an accessor's elements, and the bytes of one as it is decoded.
func (b *budget) accessorSize(index int) (count, each int64) {
	if index < 0 || index >= len(b.file.Accessors) {
		return 0, 0
	}
	accessor := &b.file.Accessors[index]
	return int64(max(accessor.Count, 0)), 4 * int64(accessor.Width())
}

// chargeAccessors charges for decoding accessors, which happens once for each.
func (b *budget) chargeAccessors(indices ...int) error {
	for _, index := range indices {
		count, each := b.accessorSize(index)
		here := itemRef{"accessors", index}
		if each == 0 || !markNew(b.accessors, index) {
			continue
		}
		accessor := &b.file.Accessors[index]
		err := cmp.Or(b.check(maxElements, count, here), b.chargeView(valueOr(accessor.BufferView, absent)), b.chargeDraco(index))
		if sparse := accessor.Sparse; sparse != nil {
			err = cmp.Or(err, b.chargeView(sparse.Indices.BufferView), b.chargeView(sparse.Values.BufferView))
		}
		if err == nil {
			err = b.spend(here, count*each)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// primitiveSize returns how many indices a primitive has as a list, and the most vertices that they can use.
func (b *budget) primitiveSize(p *Primitive) (indices, vertices int64) {
	if position, drawn := p.Attributes[scene.Position]; drawn {
		vertices, _ = b.accessorSize(position)
	}
	indices = vertices
	if p.Indices != nil {
		indices, _ = b.accessorSize(*p.Indices)
	}
	vertices = min(vertices, indices)
	switch valueOr(p.Mode, modeTriangles) {
	case modeLineLoop, modeLineStrip:
		indices *= 2
	case modeTriangleStrip, modeTriangleFan:
		indices *= 3
	}
	return indices, vertices
}

// chargeGeometry charges for a geometry's accessors, and for the copies that it makes of them.
func (b *budget) chargeGeometry(job *geometryJob) error {
	attributes := slices.Sorted(maps.Values(job.source.Attributes))
	for _, target := range job.source.Targets[:min(job.binding.targets, len(job.source.Targets))] {
		attributes = append(attributes, slices.Sorted(maps.Values(target))...)
	}
	if err := b.chargeAccessors(append(attributes, valueOr(job.source.Indices, absent))...); err != nil {
		return err
	}
	indices, vertices := b.primitiveSize(job.source)
	bytes := 4*indices + attributeBytes*int64(job.binding.targets)
	for _, index := range attributes {
		count, each := b.accessorSize(index)
		if job.binding == (binding{}) { // else even the unused vertices get weights and targets
			count = min(count, vertices)
		}
		bytes += count * each
	}
	if job.ids != "" {
		count, _ := b.accessorSize(job.source.Attributes[scene.Position])
		bytes += 4 * count
	}
	if job.binding != (binding{}) { // for what is filled in where the file has none
		count, each := b.accessorSize(job.source.Attributes[scene.Position])
		bytes += count * each * int64(3+job.binding.targets)
	}
	return b.spend(job.at, bytes)
}

// chargePrimitive counts one of a mesh's primitives, whether or not it shares its geometry.
func (b *budget) chargePrimitive(at location, p *Primitive) error {
	indices, vertices := b.primitiveSize(p)
	b.vertices += vertices
	if valueOr(p.Mode, modeTriangles) >= modeTriangles {
		b.triangles += indices / 3
	}
	return cmp.Or(b.check(limit.Triangles, b.triangles, at), b.check(maxVertices, b.vertices, at), b.spend(at, primitiveBytes+int64(len(p.Extras))))
}

// chargeInstances charges for a node's instances.
func (b *budget) chargeInstances(node itemRef, attributes map[string]int) error {
	var most int64
	accessors := slices.Sorted(maps.Values(attributes))
	for _, index := range accessors {
		count, _ := b.accessorSize(index)
		most = max(most, count)
	}
	if err := b.check(maxDrawnPrimitives, most, node); err != nil {
		return err
	}
	return cmp.Or(b.chargeAccessors(accessors...), b.spendOnInstances(node, most*transformBytes))
}

// A nodePath is a node with those of its ancestors that each of its entries names.
type nodePath struct{ depth, bytes, last int64 }

func (p nodePath) with(name string) nodePath {
	own := idBytes + int64(len(name))
	if p.depth > scene.MaxListedAncestors {
		p.bytes = p.last
	}
	return nodePath{p.depth + 1, p.bytes + own, own}
}

// chargeNode charges for the entries of a node that draws so many primitives, once or as GPU instances.
func (b *budget) chargeNode(at itemRef, path nodePath, primitives, instances int) error {
	parts := int64(primitives) * int64(max(instances, 1))
	b.drawnPrimitives += parts
	if err := cmp.Or(b.check(maxNodeDepth, path.depth, at), b.check(maxDrawnPrimitives, b.drawnPrimitives, at)); err != nil {
		return err
	}
	if instances > 0 {
		return cmp.Or(b.spendOnInstances(at, parts*primitiveBytes), b.spend(at, parts*path.bytes))
	}
	return b.spend(at, parts*(primitiveBytes+path.bytes))
}
