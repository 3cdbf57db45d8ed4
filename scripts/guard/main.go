// Guard fails if code could give other bytes on another machine or with another
// Go: if it compiles to a fused multiply-add, or uses a part of the standard
// library whose results vary.
//
// Usage:
//
//	go run ./scripts/guard PACKAGE...
//
// It checks each package and all that it imports from the same module. Each is
// built on its own, so a command is compiled with its default.pgo. All are
// built for arm64, and the first for GOAMD64=v3 too.
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

func main() {
	findings, err := check(".", os.Args[1:], armAndX86)
	for _, finding := range findings {
		fmt.Fprintln(os.Stderr, finding)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "guard:", err)
	}
	if err != nil || len(findings) > 0 {
		os.Exit(1)
	}
	fmt.Println("ok: no fused multiply-add and no forbidden call")
}

// check returns a line "file:line: what is wrong; fix" for each finding.
func check(module string, targets []string, processors [][]string) (findings []string, err error) {
	if len(targets) == 0 {
		return nil, fmt.Errorf("name the packages to check")
	}
	for _, target := range targets {
		packages, err := ownPackages(module, target)
		if err != nil {
			return nil, err
		}
		uses, err := forbiddenUses(packages)
		if err != nil {
			return nil, err
		}
		fused, err := fusedInstructions(module, target, packages[0].Module.Path, processors)
		if err != nil {
			return nil, err
		}
		for _, finding := range slices.Concat(uses, fused) {
			findings = append(findings, strings.TrimPrefix(finding, packages[0].Module.Dir+string(filepath.Separator)))
		}
		processors = armOnly
	}
	slices.Sort(findings)
	return slices.Compact(findings), nil
}

type goPackage struct {
	Dir    string
	Module struct {
		Path, Dir string
		Main      bool
	}
}

// ownPackages lists target and what it imports from this module.
func ownPackages(module, target string) (packages []goPackage, err error) {
	list := exec.Command("go", "list", "-deps", "-json=Dir,Module", target)
	list.Dir, list.Stderr = module, os.Stderr
	text, err := list.Output()
	if err != nil {
		return nil, fmt.Errorf("go list %s: %w", target, err)
	}
	for decoder := json.NewDecoder(bytes.NewReader(text)); decoder.More(); {
		var p goPackage
		if err := decoder.Decode(&p); err != nil {
			return nil, err
		}
		if p.Module.Main {
			packages = append(packages, p)
		}
	}
	if len(packages) == 0 {
		return nil, fmt.Errorf("%s is not in this module", target)
	}
	return packages, nil
}
