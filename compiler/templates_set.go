package compiler

import (
	"slices"
	"strings"

	"github.com/thor-world/thorctl/provenance"
)

// A templateSet keeps one template for each shape and outfit, in the order in which they come.
type templateSet struct {
	templates []*template
	byKey     map[templateKey]*template
}

type templateKey struct {
	shape  *shape
	outfit string
}

func (set *templateSet) add(s *shape, o outfit, instances ...instance) {
	key := templateKey{s, o.identity()}
	t := set.byKey[key]
	if t == nil {
		hash := provenance.NewKey("template").Add("shape", s.identity()).Add("materials", key.outfit).ID()
		t = &template{hash: hash.String(), shape: s, outfit: o}
		if set.byKey == nil {
			set.byKey = map[templateKey]*template{}
		}
		set.byKey[key], set.templates = t, append(set.templates, t)
	}
	t.instances = append(t.instances, instances...)
}

// redress exchanges materials, and merges the templates that then look the same.
func (b *build) redress(exchanges map[*material]*material) {
	if len(exchanges) == 0 {
		return
	}
	var set templateSet
	for _, t := range b.templates {
		for i, g := range t.outfit {
			if next := exchanges[g.material]; next != nil {
				t.outfit[i].material = next
			}
		}
		set.add(t.shape, t.outfit, t.instances...)
	}
	for _, t := range set.templates {
		slices.SortFunc(t.instances, func(a, b instance) int { return strings.Compare(a.id, b.id) })
	}
	b.templates = set.templates
}
