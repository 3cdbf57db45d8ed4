package mjcf

import "cmp"

// extent is what a subtree would expand to.
type extent struct {
	elements int64
	text     int64 // bytes of attributes, which each copy reads anew
	ancestry int64 // the sum of their depths, since a recipe lists each entry's ancestors
	depth    int
}

// measure refuses a tree that is too large, without expanding it. It is linear
// in the size of the files, since it remembers what is attached.
func (m *model) measure(e *element, depth int, known map[*element]extent) extent {
	m.fail(e.within(maxDepth, int64(depth+known[e].depth)))
	if size, ok := known[e]; ok || m.err != nil {
		return size
	}
	size := extent{elements: 1}
	for _, a := range e.attributes {
		size.text += int64(len(a.name) + len(a.value))
	}
	add := func(inner extent) {
		size = extent{size.elements + inner.elements, size.text + inner.text, size.ancestry + inner.ancestry + inner.elements, max(size.depth, inner.depth+1)}
	}
	for _, child := range e.children {
		add(m.measure(child, depth+1, known))
	}
	switch e.tag {
	case "attach":
		if a, ok := m.attachment(e); ok {
			inner := a.model.measure(a.element, depth+1, known)
			known[a.element] = inner
			add(inner)
		}
	case "replicate":
		if m.fail(size.check(e)); m.err == nil { // or the products could overflow
			copies := int64(m.replicas(e))
			size = extent{size.elements * copies, size.text * copies, size.ancestry * copies, size.depth}
		}
	}
	m.fail(size.check(e))
	return size
}

func (size extent) check(e *element) error {
	return cmp.Or(e.within(maxElements, size.elements), e.within(maxText, size.text), e.within(maxAncestry, size.ancestry))
}
