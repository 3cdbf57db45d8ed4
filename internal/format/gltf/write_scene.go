package gltf

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/thor-world/thorctl/internal/base/vecmath"
	"github.com/thor-world/thorctl/internal/scene"
)

// Write returns a scene as a plain GLB: float attributes and no compression.
func Write(s *scene.Scene) ([]byte, error) {
	w := NewWriter(ExtMeshopt)
	w.AddHeader(s)
	w.AddScene(s, w.AddPlainMesh)
	file, _, err := w.GLB(context.Background())
	return file, err
}

// AddHeader adds what describes a scene's file as a whole. It fixes the order
// of the clips and the variants, so call it before adding any material.
func (w *Writer) AddHeader(s *scene.Scene) {
	w.required = s.Required
	w.linked.attachments = s.Attachments
	w.Asset.Copyright = s.Copyright
	w.Asset.Extras = s.AssetExtras
	w.Extras = s.FileExtras
	for _, clip := range s.Clips {
		animation := w.animationOf(clip.ID)
		animation.Extras = clip.Extras
		animation.Extensions = w.AddExtensions(clip.Extensions)
	}
	for _, name := range s.Variants {
		w.Use(materialsVariants)
		index := intern(w, &w.Extensions.Variants.Variants, Variant{Name: name}) // by its name alone, as mappings find it
		w.Extensions.Variants.Variants[index].Extras = s.VariantExtras[name]
	}
}

// AddScene adds a scene's nodes, with their skins, lights, cameras and channels, and
// returns their numbers in the file. addMesh is called once for each mesh, and
// returns its index, or nil if it draws nothing. Call AddScene at most once.
func (w *Writer) AddScene(s *scene.Scene, addMesh func(*scene.Mesh) *int) []int {
	w.linked.attachments, w.linked.ofFile = s.Attachments, s.FileExtensions
	// Nodes keep the order of their file, so that indices in unknown extensions stay right.
	order := make([]int, len(s.Nodes))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(s.Nodes[a].Index, s.Nodes[b].Index) })
	w.nodeNumbers = make([]int, len(s.Nodes))
	for _, i := range order {
		w.nodeNumbers[i] = Append(&w.Nodes, Node{})
	}

	meshes := map[*scene.Mesh]*int{nil: nil}
	outermost := make([]int, len(s.Nodes))
	for i := range s.Nodes {
		node := &s.Nodes[i]
		if _, added := meshes[node.Mesh]; !added {
			meshes[node.Mesh] = addMesh(node.Mesh)
		}
		w.fillNode(s, i, meshes[node.Mesh])
		outermost[i] = w.Place(w.nodeNumbers[i], s.Local(i))
		if node.Parent >= 0 {
			Append(&w.Nodes[w.nodeNumbers[node.Parent]].Children, outermost[i])
		} else if !node.Unlisted {
			Append(&w.Scenes[0].Nodes, outermost[i])
		}
	}
	w.addScenes(s, outermost)
	w.Asset.Extensions = w.AddExtensions(s.AssetExtensions)
	w.Extensions.Others = w.AddExtensions(s.FileExtensions)
	for _, c := range s.Channels {
		w.addChannel(c, pointerTarget("/"+c.Path), 1)
	}
	return w.nodeNumbers
}

func (w *Writer) addScenes(s *scene.Scene, outermost []int) {
	main := Scene{Name: s.Name, Nodes: w.Scenes[0].Nodes, Extras: s.Extras, Extensions: w.AddExtensions(s.Extensions)}
	w.Scenes = nil
	for _, other := range s.Others {
		out := Scene{Name: other.Name, Extras: other.Extras, Extensions: w.AddExtensions(other.Extensions)}
		for _, root := range other.Roots {
			out.Nodes = append(out.Nodes, outermost[root])
		}
		w.Scenes = append(w.Scenes, out)
	}
	w.Scenes = slices.Insert(w.Scenes, s.Number, main)
	w.Scene = new(s.Number)
}

// Place gives a node its transform, and returns the node that its parent must list.
// A glTF node cannot shear, so that takes a nameless one around it.
func (w *Writer) Place(node int, transform scene.Transform) (outermost int) {
	if transform.Shear != nil {
		outer, inner := transform.Affine().Linear.SplitShear()
		w.Nodes[node].SetTransform(scene.TransformOf(vecmath.Affine{Linear: inner}))
		transform = scene.TransformOf(vecmath.Affine{Linear: outer, Translation: transform.Translation})
		node = Append(&w.Nodes, Node{Children: []int{node}})
	}
	w.Nodes[node].SetTransform(transform)
	return node
}

func (w *Writer) fillNode(s *scene.Scene, index int, mesh *int) {
	node, number := s.Nodes[index], w.nodeNumbers[index]
	if mesh == nil {
		node.RemoveMesh()
	}
	out := Node{Name: node.Name, Mesh: mesh, Weights: node.Weights, Extras: node.Extras}
	if node.Hidden || node.Animates(scene.PathVisible) {
		w.Use(nodeVisibility)
		out.Extensions.Visibility.Visible = new(!node.Hidden)
	}
	pointers := map[scene.Owner]string{scene.OfSelf: fmt.Sprint("/nodes/", number)}
	add := func(list *[]json.RawMessage, object json.RawMessage, owner scene.Owner, path string) int {
		driven := w.refersTo(index, owner) || slices.ContainsFunc(node.Channels, func(c scene.Channel) bool { return c.Of == owner })
		index := w.addObject(list, w.cloneObject(object), driven)
		pointers[owner] = fmt.Sprint(path, index)
		return index
	}
	if node.Camera != nil {
		out.Camera = new(add(&w.Cameras, node.Camera, scene.OfCamera, "/cameras/"))
	}
	if node.Light != nil {
		w.Use(lightsPunctual)
		out.Extensions.Light = &LightRef{add(&w.Extensions.Lights.Lights, node.Light, scene.OfLight, "/extensions/"+lightsPunctual+"/lights/")}
	}
	if node.Skin != nil {
		out.Skin = new(w.addSkin(node.Skin))
	}
	if len(node.Instances) > 0 {
		w.addInstances(&out, &node)
	}
	out.Extensions.Others = w.AddExtensions(node.Extensions)
	w.Nodes[number] = out

	for _, c := range node.Channels {
		target := AnimationTarget{Node: &number, Path: c.Path}
		if c.Pointer {
			target = pointerTarget(pointers[c.Of] + "/" + c.Path)
		}
		w.addChannel(c, target, s.ParentWorld(index).Linear.MaxScale())
	}
}

// addInstances gives a node GPU instances or, if one of them is sheared, a child for each.
func (w *Writer) addInstances(out *Node, node *scene.Node) {
	if slices.ContainsFunc(node.Instances, func(a vecmath.Affine) bool { return a.Linear.HasShear() }) {
		for _, instance := range node.Instances {
			child := Append(&w.Nodes, Node{Mesh: out.Mesh, Weights: out.Weights})
			out.Children = append(out.Children, w.Place(child, scene.TransformOf(instance)))
		}
		out.Mesh, out.Weights = nil, nil
		node.RemoveMesh()
		return
	}
	transforms := make([]scene.Transform, len(node.Instances))
	for i, instance := range node.Instances {
		transforms[i] = scene.TransformOf(instance)
	}
	out.Extensions.Instancing = w.AddInstances(transforms, node.InstanceAttributes...)
}

// AddInstances adds transforms that have no shear, and returns the value for a node's Extensions.Instancing.
func (w *Writer) AddInstances(transforms []scene.Transform, custom ...scene.Attribute) *Instancing {
	w.Require(GPUInstancing)
	n := len(transforms)
	translations, rotations, scales := make([]float32, 3*n), make([]float32, 0, 4*n), make([]float32, 3*n)
	for i, t := range transforms {
		t.Translation.Float32().Put(translations, i)
		rotations = append(rotations, float32(t.Rotation.X), float32(t.Rotation.Y), float32(t.Rotation.Z), float32(t.Rotation.W))
		t.Scale.Float32().Put(scales, i)
	}
	attributes := map[string]int{}
	for _, a := range append([]scene.Attribute{
		{Name: "TRANSLATION", Width: 3, Values: translations},
		{Name: "ROTATION", Width: 4, Values: rotations},
		{Name: "SCALE", Width: 3, Values: scales},
	}, custom...) {
		attributes[a.Name] = w.addInstanceAttribute(a)
	}
	return &Instancing{attributes}
}

func (w *Writer) addSkin(skin *scene.Skin) int {
	out := Skin{Name: skin.Name, Extras: skin.Extras, Extensions: w.AddExtensions(skin.Extensions)}
	for _, joint := range skin.Joints {
		out.Joints = append(out.Joints, w.nodeNumbers[joint])
	}
	if skin.Skeleton != nil {
		out.Skeleton = new(w.nodeNumbers[*skin.Skeleton])
	}
	if skin.InverseBinds != nil {
		out.InverseBindMatrices = new(w.addArray("binds", floatFormat(16), skin.InverseBinds))
	}
	return intern(w, &w.Skins, out)
}

func pointerTarget(pointer string) (target AnimationTarget) {
	target.Path = "pointer"
	target.Extensions.Pointer.Pointer = pointer
	return target
}

func (w *Writer) animationOf(clip scene.ClipID) *Animation {
	if _, listed := w.clips[clip]; !listed {
		w.clips[clip] = Append(&w.Animations, Animation{Name: clip.Name})
	}
	return &w.Animations[w.clips[clip]]
}

// addChannel adds a channel to its clip. unit is the length in metres of a unit of translation.
func (w *Writer) addChannel(c scene.Channel, target AnimationTarget, unit float64) {
	if target.Node == nil {
		w.Use(animationPointer)
	}
	track, format := c.Track, floatFormat(c.Track.Width)
	if w.Compress {
		track, format = compressTrack(c, unit)
	}
	if track.Bytes && !c.Is(scene.PathWeights) {
		format = byteFormat
	}
	sampler := AnimationSampler{
		Input: w.addArray(timesPurpose, floatFormat(1), track.Times), Output: w.addArray(valuesPurpose, format, track.Values),
		Interpolation: string(track.Interpolation), Extras: track.Extras, Extensions: w.AddExtensions(track.Extensions),
	}
	w.Accessors[sampler.Input].Min = []float64{float64(track.Times[0]) + 0}
	w.Accessors[sampler.Input].Max = []float64{float64(track.Times[len(track.Times)-1]) + 0}

	animation := w.animationOf(c.Clip)
	key := internKey{c.Clip, string(w.encode(sampler))}
	if _, listed := w.interned[key]; !listed {
		w.interned[key] = Append(&animation.Samplers, sampler)
	}
	Append(&animation.Channels, AnimationChannel{Sampler: w.interned[key], Target: target, Extras: c.Extras, Extensions: w.AddExtensions(c.Extensions)})
}
