package embedded

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/thor-world/thorctl/internal/core"
	"github.com/thor-world/thorctl/internal/diag"
)

const settingsName = "core.json"

// settings are what a world's owner has written in its core.json.
type settings struct {
	ComingSoon []plannedWord    `json:"coming_soon"`
	Prices     map[string]price `json:"prices"` // by kind of task
	Bar        core.Rail        `json:"bar"`
}

type plannedWord struct {
	Word        string `json:"word"`
	Description string `json:"description"`
	Owner       string `json:"owner_character"`
}

type price struct {
	P50 core.Rail `json:"p50"`
	P95 core.Rail `json:"p95"`
}

// settings reads the file afresh, so that a change needs no restart.
func (s *Server) settings() (settings, error) {
	set := settings{Bar: core.Rail{GPUMinutes: 360, WallMinutes: 560}}
	path := filepath.Join(s.config.Dir, settingsName)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return set, nil
	} else if err != nil {
		err = invalid("cannot be read: %v", errors.Unwrap(err))
	} else if err = strictly(text, &set, ""); err == nil {
		err = set.check()
	}
	if wrong, ok := errors.AsType[*core.Error](err); ok {
		return set, diag.New("bad-settings", path, "", "the world's %s is wrong: %s", settingsName, wrong.Message).
			WithFix("it may have coming_soon: [{word, description}], prices: {KIND: {p50, p95}} and bar")
	}
	return set, nil
}

func (s settings) check() error {
	for i, planned := range s.ComingSoon {
		if planned.Word == "" || wordNamed(planned.Word) != nil {
			return invalid("coming_soon[%d].word must be a word that is not active", i)
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(s.Prices)) {
		if err := checkRails("prices."+kind, s.Prices[kind].P50, s.Prices[kind].P95); err != nil {
			return err
		}
	}
	return checkRails("bar", s.Bar)
}

func checkRails(place string, rails ...core.Rail) error {
	for _, r := range rails {
		if cents := float64(r.HostedCents); min(r.GPUMinutes, cents, r.WallMinutes) < 0 || max(r.GPUMinutes, cents, r.WallMinutes) > core.LargestCost {
			return invalid("%s: minutes and cents must be from 0 to %.0f", place, core.LargestCost)
		}
	}
	return nil
}
