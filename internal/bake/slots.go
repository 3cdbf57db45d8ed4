package bake

import (
	"slices"
	"strconv"
	"strings"
)

// matchSlots returns the flat colour, or nil, of each primitive, given the
// names of their materials.
//
// Blender exports a primitive for each slot that has faces, in the order of the
// slots, so the two are numbered differently as soon as one slot is unused.
// Names settle it where they can. guessed says that they could not.
func matchSlots(slots []Flat, materials []string) (matched []*Flat, guessed bool) {
	matched = make([]*Flat, len(materials))
	free := make([]*Flat, len(slots))
	for i := range slots {
		free[i] = &slots[i]
	}
	pair := func(fits func(primitive int, slot *Flat) bool) {
		for k := range materials {
			if i := slices.IndexFunc(free, func(slot *Flat) bool { return matched[k] == nil && fits(k, slot) }); i >= 0 {
				matched[k] = free[i]
				free = slices.Delete(free, i, i+1)
			}
		}
	}
	pair(func(k int, slot *Flat) bool { return slot.Material != "" && slot.Material == materials[k] })
	// A script that swaps materials names the new one after the slot, or after the old one.
	pair(func(k int, slot *Flat) bool { return strings.HasSuffix(materials[k], "__s"+strconv.Itoa(slot.Slot)) })
	pair(func(k int, slot *Flat) bool {
		return slot.Material != "" && strings.Contains(materials[k], slot.Material) && len(slots) != len(materials)
	})

	waiting := len(materials) - (len(slots) - len(free))
	if waiting == 0 || len(free) == 0 {
		return matched, false
	}
	if waiting > len(free) { // some slots have no colour, so order says nothing
		pair(func(k int, slot *Flat) bool { return slot.Slot == k })
		return matched, false
	}
	guessed = waiting < len(free) && slices.ContainsFunc(free, func(slot *Flat) bool { return slot.RGB8 != free[0].RGB8 })
	pair(func(k int, slot *Flat) bool { return slot.Slot >= k })
	return matched, guessed
}
