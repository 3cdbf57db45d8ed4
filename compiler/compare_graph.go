package compiler

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/thor-world/thorctl/compiler/recipe"
	"github.com/thor-world/thorctl/internal/format/gltf"
	"github.com/thor-world/thorctl/internal/scene"
	"github.com/thor-world/thorctl/internal/source"
	"github.com/thor-world/thorctl/internal/world/graph"
	"github.com/thor-world/thorctl/provenance"
)

// NodeChange moves or removes one node of a world file's graph.
type NodeChange struct {
	ID      string `json:"id"`
	Removed bool   `json:"removed,omitempty"`
	// The node's new transform in its parent, as glTF gives it: a part that changes nothing is nil.
	Translation []float64 `json:"translation,omitempty"`
	Rotation    []float64 `json:"rotation,omitempty"`
	Scale       []float64 `json:"scale,omitempty"`
}

func changeTo(id string, node *gltf.Node) NodeChange {
	return NodeChange{ID: id, Translation: node.Translation, Rotation: node.Rotation, Scale: node.Scale}
}

func (c NodeChange) equal(other NodeChange) bool {
	return slices.Equal(c.Translation, other.Translation) && slices.Equal(c.Rotation, other.Rotation) && slices.Equal(c.Scale, other.Scale)
}

// staticNodeChanges returns the changes between two recipes of the same sources, if
// the recipes alone show them: nothing has been added, and nothing dynamic has changed.
func staticNodeChanges(from, to *recipe.Recipe) (changes []NodeChange, ok bool) {
	if (from.Nodes == nil) != (to.Nodes == nil) || !slices.EqualFunc(dynamicRecords(from), dynamicRecords(to), samePlacement) {
		return nil, false
	}
	left := map[string]*recipe.Entry{}
	for i := range from.Nodes {
		left[from.Nodes[i].ID] = &from.Nodes[i]
	}
	for i := range to.Nodes {
		node := &to.Nodes[i]
		old := left[node.ID]
		if old == nil || old.Src != node.Src || !source.SameContent(from.SourceNamed(old.Source), to.SourceNamed(node.Source)) {
			return nil, false
		}
		delete(left, node.ID)
		var was, now gltf.Node
		was.SetTransform(staticTransform(&old.Params))
		now.SetTransform(staticTransform(&node.Params))
		if change := changeTo(node.ID, &now); !change.equal(changeTo(node.ID, &was)) {
			changes = append(changes, change)
		}
	}
	for id := range left {
		changes = append(changes, NodeChange{ID: id, Removed: true})
	}
	slices.SortFunc(changes, func(a, b NodeChange) int { return strings.Compare(a.ID, b.ID) })
	return changes, true
}

func dynamicRecords(r *recipe.Recipe) (records []*recipe.Entry) {
	for _, record := range graph.Records(r) {
		if record.Dynamic {
			records = append(records, record)
		}
	}
	return records
}

func samePlacement(a, b *recipe.Entry) bool {
	return a.ID == b.ID && a.Object == b.Object && slices.Equal(a.Ancestors, b.Ancestors) &&
		graph.TransformOf(&a.Params).Affine() == graph.TransformOf(&b.Params).Affine()
}

// compareGraphs compares the graphs as a client would get them.
func (d *Difference) compareGraphs(ctx context.Context, before, after *build) error {
	was, oldRest, err := before.graphState(ctx)
	if err != nil {
		return err
	}
	now, rest, err := after.graphState(ctx)
	d.Nodes, d.GraphReplaced = nil, rest != oldRest
	for _, id := range slices.Sorted(maps.Keys(now)) {
		if !d.GraphReplaced && !now[id].equal(was[id]) {
			d.Nodes = append(d.Nodes, now[id])
		}
	}
	return err
}

// graphState returns the transforms that a NodeChange can set, and a hash of all else in the graph.
func (b *build) graphState(ctx context.Context) (transforms map[string]NodeChange, rest provenance.Digest, err error) {
	f := b.newWorldFile()
	f.addHeader(&scene.Scene{Clips: b.graph.Clips})
	f.writeBareGraph()
	f.writer.Scenes = nil
	transforms = map[string]NodeChange{}
	if f.graphNodes != nil {
		for id, number := range f.graphNodes.IDs {
			node := &f.writer.Nodes[number]
			transforms[id] = changeTo(id, node)
			node.Translation, node.Rotation, node.Scale = nil, nil, nil
		}
	}
	f.writer.FlushArrays(ctx)
	file, _, err := f.writer.GLB(ctx)
	return transforms, provenance.Sum(file), err
}

// lightsAndCamerasJSON describes those that the main source has. It is sorted, so that a
// re-export which only reorders its nodes gives the same result.
func (b *build) lightsAndCamerasJSON() (lines []string) {
	for _, node := range b.inputs[""].Graph.Nodes {
		if node.Camera != nil || node.Light != nil {
			world := graph.RootTransform(b.recipe).Mul(node.World)
			text, _ := provenance.Canonical([]any{node.Name, world, []json.RawMessage{node.Camera, node.Light, node.Extras}}) // it was read from JSON
			lines = append(lines, string(text))
		}
	}
	slices.Sort(lines)
	return lines
}
