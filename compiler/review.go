package compiler

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/thor-world/thorctl/internal/diag"
	"github.com/thor-world/thorctl/lod"
)

// stalls says what can stop a chain, and what the user can do about it.
var stalls = []struct {
	obstacle    lod.Obstacle
	reason, fix string
}{
	{lod.ErrorLimit, "coarser levels would pass the error limit", "raise --errors to go further"},
	{lod.Seams, "texture seams hold the remaining vertices", "unwrap with fewer islands to go further"},
	{lod.LockedBorders, "borders shared with the mesh's other materials hold the remaining vertices", "merge materials to go further"},
	{lod.Topology, "any further step would fold the surface or remove a piece", ""},
}

// reviewShapes drops the templates that draw nothing, and warns of whatever
// fell short of the recipe. A house has thousands of meshes, so there is one
// warning for each kind; the manifest has the detail.
func (b *build) reviewShapes() {
	b.templates = slices.DeleteFunc(b.templates, func(t *template) bool {
		if len(t.shape.built.Levels) > 0 {
			return false
		}
		b.dropped = append(b.dropped, t.entryIDs()...)
		return true
	})
	slices.Sort(b.dropped)
	b.warnAbout(b.dropped, "dropped", "dropped, since no triangle has an area on the position lattice", "if it is tiny beside the rest of its mesh, lower --precision")

	var thinned, coarsened []string
	degenerate := 0
	for _, s := range b.shapes {
		if s.built.Degenerate > 0 && len(s.built.Levels) > 0 {
			thinned, degenerate = append(thinned, s.name), degenerate+s.built.Degenerate
		}
		if b.recipe.Precision > 0 && s.spec.Lattice.Step > b.recipe.Precision {
			coarsened = append(coarsened, s.name)
		}
	}
	b.warnAbout(thinned, "degenerate-triangles", fmt.Sprintf("dropped %d triangles that have two corners at one lattice point", degenerate), "")
	b.warnAbout(coarsened, "precision-too-fine", "the precision asked for is finer than a 32-bit float can hold at this size, so a coarser one is used", "")
	b.reviewChains()
}

// Most scenes have a box or a few books that cannot lose nine tenths of their
// triangles, and nothing is gained by mending those.
const (
	trivialSurplus   = 256 // triangles above the target, in one mesh
	tolerableSurplus = 0.1 // of all the targets together
)

// reviewChains warns of the chains that stop early, if they leave the world's coarsest level much heavier than was asked.
func (b *build) reviewChains() {
	stopped := map[lod.Obstacle][]string{}
	var asked, surplus int
	for _, s := range b.shapes {
		levels := s.built.Levels
		if len(levels) == 0 {
			continue
		}
		target := s.policy.Target(len(s.policy.Ratios)-1, levels[0].Triangles)
		asked += target
		if above := levels[len(levels)-1].Triangles - target; above > trivialSurplus {
			stopped[s.built.Stopped], surplus = append(stopped[s.built.Stopped], s.name), surplus+above
		}
	}
	if float64(surplus) <= tolerableSurplus*float64(asked) {
		return
	}
	for _, stall := range stalls {
		b.warnAbout(stopped[stall.obstacle], "chain-stops-early", "the chain of levels stops early: "+stall.reason, stall.fix)
	}
}

// warnAbout adds a warning that names the first few entries, if there are any.
func (b *build) warnAbout(ids []string, code, text, fix string) {
	if len(ids) == 0 {
		return
	}
	names := make([]string, len(ids))
	for i, id := range ids {
		names[i] = strconv.Quote(id)
	}
	b.warnings = append(b.warnings, diag.Message{Code: code, File: b.recipe.Source.File, Place: firstFew(names), Text: text, Fix: fix})
}

func firstFew(names []string) string {
	const few = 3
	if len(names) > few {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:few], ", "), len(names)-few)
	}
	return strings.Join(names, ", ")
}
