package geometry

import (
	"reflect"
	"slices"
	"testing"

	"github.com/thor-world/thorctl/internal/scene"
)

func TestCacheEntryRoundTrip(t *testing.T) {
	for _, mode := range []scene.Mode{scene.Points, scene.Lines, scene.Triangles} {
		for _, precision := range []float64{0, 16} { // the coarse lattice leaves no triangle
			p := hills(24)
			p.Mode = mode
			want := build(t, p, specOf(t, p, precision), threeLevels)
			if got, err := Unmarshal(want.Marshal()); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("mode %d at precision %v: the entry changed (error %v)", mode, precision, err)
			}
		}
	}
}

func TestUnmarshalRefusesMalformedEntries(t *testing.T) {
	p := hills(24)
	entry := build(t, p, specOf(t, p, 0), threeLevels).Marshal()
	for length := 0; length < len(entry); length += 97 {
		if _, err := Unmarshal(entry[:length]); err == nil {
			t.Fatalf("%d of %d bytes were accepted", length, len(entry))
		}
	}
	for name, corrupt := range map[string]func(*Geometry){
		"an unknown mode":         func(g *Geometry) { g.Mode = 99 },
		"no vertices in level 0":  func(g *Geometry) { g.Levels[0].Attributes = nil },
		"no vertices in the last": func(g *Geometry) { g.Levels[2].Attributes = nil },
		"no positions":            func(g *Geometry) { g.Levels[0].Attributes = g.Levels[0].Attributes[1:] },
		"no indices":              func(g *Geometry) { g.Levels[1].Indices.Data = nil },
		"a stride of 0":           func(g *Geometry) { g.Levels[2].Attributes[1].Stream.Stride = 0 },
		"a negative count":        func(g *Geometry) { g.Levels[0].Indices.Count = -3 },
	} {
		g, err := Unmarshal(entry)
		if err != nil {
			t.Fatal(err)
		}
		corrupt(g)
		if _, err := Unmarshal(g.Marshal()); err == nil {
			t.Errorf("an entry with %s was accepted", name)
		}
	}
}

func TestInvalidSpecs(t *testing.T) {
	for _, spec := range []Spec{{}, {Lattice: Lattice{Step: 3}}, {Lattice: Lattice{Step: 1, Side: -1}}, {Lattice: Lattice{Step: 1}, Triangles: -1}} {
		if spec.Valid() {
			t.Errorf("%+v was accepted", spec)
		}
	}
}

func TestDigestsSeeEveryChange(t *testing.T) {
	ctx, original := t.Context(), hills(2)
	for name, test := range map[string]struct {
		change               func(*scene.Primitive)
		all, withoutTextures bool // whether each digest changes
	}{
		"nothing":              {func(*scene.Primitive) {}, false, false},
		"the mode":             {func(p *scene.Primitive) { p.Mode = scene.Lines }, true, true},
		"the winding":          {func(p *scene.Primitive) { slices.Reverse(p.Indices) }, true, true},
		"a position":           {func(p *scene.Primitive) { p.Positions()[4]++ }, true, true},
		"an attribute's name":  {func(p *scene.Primitive) { p.Attributes[1].Name = "_BENT" }, true, true},
		"a texture coordinate": {func(p *scene.Primitive) { p.Attribute("TEXCOORD_0").Values[0]++ }, true, false},
	} {
		p := hills(2)
		test.change(p)
		all, withoutTextures := Digest(ctx, p) != Digest(ctx, original), UntexturedDigest(ctx, p) != UntexturedDigest(ctx, original)
		if all != test.all || withoutTextures != test.withoutTextures {
			t.Errorf("changing %s changes the digest: %v; and the one without textures: %v", name, all, withoutTextures)
		}
	}
}
