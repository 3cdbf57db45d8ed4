// Package catalog knows the objects of one version as a person would: by name,
// by kind and by where they are.
package catalog

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/thor-world/thorctl/compiler/recipe"
	"github.com/thor-world/thorctl/internal/diag"
	"github.com/thor-world/thorctl/internal/edit"
	"github.com/thor-world/thorctl/internal/manifest"
	"github.com/thor-world/thorctl/internal/render/model"
	"github.com/thor-world/thorctl/internal/rig"
)

// Catalog is immutable.
type Catalog struct {
	Version int

	world  *model.World
	recipe *recipe.Recipe
	things []*thing          // by their first object's id
	byID   map[string]*thing // under the id of each entry and object too
}

// A thing is one object or, in an MJCF model, a root body with all beneath it.
type thing struct {
	id, name, category string
	groups             []string // above it, outermost first
	parts              []*model.Part
	box                model.Box
}

// New catalogues a built version.
func New(w *model.World, r *recipe.Recipe, manifestText []byte) (*Catalog, error) {
	var built struct{ Entries map[string]manifest.Entry }
	if err := json.Unmarshal(manifestText, &built); err != nil {
		return nil, err
	}
	c := &Catalog{Version: w.Version, world: w, recipe: r, byID: map[string]*thing{}}
	for _, o := range w.Objects {
		names := built.Entries[o.Parts[0].ID]
		t := &thing{id: o.ID, name: names.Node, category: firstWord(cmp.Or(names.Node, o.ID)), groups: o.Ancestors}
		if names.Member != nil && len(o.Ancestors) > 0 {
			root, label := o.Ancestors[0], cmp.Or(names.Label, &rig.Label{})
			t = &thing{id: root, name: label.Text, category: cmp.Or(strings.ToLower(label.Category), firstWord(root))}
		}
		if known := c.byID[t.id]; known != nil {
			t = known
		} else {
			c.things = append(c.things, t)
		}
		t.parts, c.byID[t.id], c.byID[o.ID] = append(t.parts, o.Parts...), t, t
		for _, part := range o.Parts {
			c.byID[part.ID] = t
		}
	}
	for _, t := range c.things {
		t.box = model.Around(t.parts)
	}
	return c, nil
}

// firstWord makes "chair" of "Chair_02" and of "chair.n2".
func firstWord(name string) string {
	words := strings.FieldsFunc(name, func(c rune) bool { return !unicode.IsLetter(c) })
	return strings.ToLower(cmp.Or(append(words, name)...))
}

// Resolve returns an id that an edit may name: the node itself, or else that of
// the one object with that name, in any case.
func (c *Catalog) Resolve(node string) (string, error) {
	if edit.Holds(c.recipe, node) {
		return node, nil
	}
	var ids []string
	for _, t := range c.things {
		if node != "" && (strings.EqualFold(t.name, node) || strings.EqualFold(t.id, node)) {
			ids = append(ids, t.id)
		}
	}
	switch len(ids) {
	case 0:
		return "", edit.Unknown(c.recipe, node)
	case 1:
		return ids[0], nil
	}
	const mostListed = 8
	problem := diag.New("ambiguous-name", "", "", "%d objects are called %q", len(ids), node)
	ids = ids[:min(len(ids), mostListed)]
	for i, id := range ids {
		ids[i] = strconv.Quote(id)
	}
	return "", problem.WithFix("give the id of one, such as %s", strings.Join(ids, ", "))
}

// CategoryOf returns the kind of the object that an id is in, or of a group.
func (c *Catalog) CategoryOf(id string) string {
	if t := c.byID[id]; t != nil {
		return t.category
	}
	if parts := Beneath(c.world, id); len(parts) > 0 && c.byID[parts[0].ID].id != c.world.Objects[parts[0].Object].ID {
		return c.byID[parts[0].ID].category // a body beneath a root
	}
	return firstWord(id)
}

// OwnerOf returns the id of the object that a part belongs to.
func (c *Catalog) OwnerOf(part *model.Part) string { return c.byID[part.ID].id }

// Naming is what there is to say of something that is drawn, beyond its id.
type Naming struct {
	Name   string `json:"name,omitempty"`
	PartOf string `json:"part_of,omitempty"`
}

// NamingOf takes the id of an object or an entry.
func (c *Catalog) NamingOf(id string) (n Naming) {
	t := c.byID[id]
	if t != nil && t.name != id {
		n.Name = t.name
	}
	if t != nil && t.id != id {
		n.PartOf = t.id
	}
	return n
}

// Beneath returns the parts that an edit of an id changes.
func Beneath(w *model.World, id string) (parts []*model.Part) {
	for _, part := range w.Parts {
		if o := &w.Objects[part.Object]; part.ID == id || o.ID == id || slices.Contains(o.Ancestors, id) {
			parts = append(parts, part)
		}
	}
	return parts
}
