package soup

// Sets is a union-find forest: each item's parent, which at first is itself.
type Sets []uint32

// Find returns the lowest item of i's set.
func (s Sets) Find(i uint32) uint32 {
	for s[i] != i {
		s[i] = s[s[i]]
		i = s[i]
	}
	return i
}

// Join merges the sets of a and b.
func (s Sets) Join(a, b uint32) {
	a, b = s.Find(a), s.Find(b)
	s[max(a, b)] = min(a, b)
}
