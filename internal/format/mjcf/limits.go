package mjcf

// A few lines of MJCF can ask for any amount of memory. The largest ProcTHOR
// house has 6,000 elements in its tree, a few levels deep.
const (
	maxFiles      = 2_000   // included and attached
	maxDepth      = 400     // of elements, through includes and attachments
	maxAttributes = 100     // of one element
	maxElements   = 250_000 // in the tree, with every replica and attachment
	maxAncestry   = 5_000_000
	maxName       = 1_000 // bytes, with prefixes and suffixes
	maxPixels     = 1 << 26
)

func tooLarge(at *element, format string, args ...any) error {
	return at.message("too-large", format, args...).WithFix("split the model, or make it smaller")
}

func tooDeep(at *element) error { return tooLarge(at, "elements nest more than %d deep", maxDepth) }

// extent is what a subtree would expand to.
type extent struct {
	elements int64
	ancestry int64 // the sum of their depths, since a recipe lists each entry's ancestors
	depth    int
}

// measure refuses a tree that is too large, without expanding it. It is linear
// in the size of the files, since it remembers what is attached.
func (m *model) measure(e *element, depth int, known map[*element]extent) extent {
	if depth+known[e].depth > maxDepth {
		m.fail(tooDeep(e))
	}
	if size, ok := known[e]; ok || m.err != nil {
		return size
	}
	size := extent{elements: 1}
	add := func(inner extent) {
		size = extent{size.elements + inner.elements, size.ancestry + inner.ancestry + inner.elements, max(size.depth, inner.depth+1)}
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
		copies := int64(min(m.replicas(e), maxElements+1))
		size.elements, size.ancestry = min(size.elements, maxElements+1)*copies, min(size.ancestry, maxAncestry+1)*copies
	}
	switch {
	case size.elements > maxElements:
		m.fail(tooLarge(e, "this expands to more than %d elements", maxElements))
	case size.ancestry > maxAncestry:
		m.fail(tooLarge(e, "this expands to elements whose depths add up to more than %d", maxAncestry))
	}
	return size
}
