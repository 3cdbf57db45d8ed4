package main

import (
	"fmt"
	"slices"
	"strings"
)

type target struct{ os, arch string }

var allTargets = []target{
	{"darwin", "amd64"}, {"darwin", "arm64"},
	{"linux", "amd64"}, {"linux", "arm64"},
	{"windows", "amd64"}, {"windows", "arm64"},
}

func (t target) String() string { return t.os + "/" + t.arch }

func (t target) command() string {
	if t.os == "windows" {
		return "thorctl.exe"
	}
	return "thorctl"
}

// chooseTargets keeps the order of allTargets. No names means all of them.
func chooseTargets(names []string) ([]target, error) {
	var known []string
	var chosen []target
	for _, t := range allTargets {
		known = append(known, t.String())
		if len(names) == 0 || slices.Contains(names, t.String()) {
			chosen = append(chosen, t)
		}
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("there is no target %q; choose from %s", name, strings.Join(known, " "))
		}
	}
	return chosen, nil
}
