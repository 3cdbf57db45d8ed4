package main

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	licenceName = regexp.MustCompile(`(?i)^(un)?licen[cs]e|^copying`)
	noticeName  = regexp.MustCompile(`(?i)^(notice|patents|copyright)`)
)

// credits maps each component's title to its texts, by their labels.
type credits map[string]map[string][]byte

// thirdPartyLicences returns the licences of all that is in a target's binary.
func thirdPartyLicences(tool toolchain, t target) ([]byte, error) {
	packages, err := tool.packages(t)
	if err != nil {
		return nil, err
	}
	all, err := creditsFor(packages, filepath.Join(tool.dir, "node_modules"))
	if err != nil {
		return nil, err
	}
	return all.text(t), nil
}

func creditsFor(packages []goPackage, npmDir string) (credits, error) {
	all := credits{}
	for _, p := range packages {
		if !p.Module.Main {
			if err := all.addModule(p); err != nil {
				return nil, err
			}
		}
		if err := all.addParts(p, npmDir); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// addModule takes the licences and notices in a package's folder, and in those
// above it in its module.
func (c credits) addModule(p goPackage) error {
	title, licensed := p.Module.Path+" "+p.Module.Version, false
	folder, err := filepath.Rel(p.Module.Dir, p.Dir)
	if err != nil {
		return err
	}
	for folder = filepath.ToSlash(folder); ; folder = path.Dir(folder) {
		entries, err := os.ReadDir(filepath.Join(p.Module.Dir, folder))
		if err != nil {
			return err
		}
		for _, entry := range entries {
			name := entry.Name()
			isLicence := licenceName.MatchString(name)
			if entry.IsDir() || path.Ext(name) == ".go" || !isLicence && !noticeName.MatchString(name) {
				continue
			}
			licensed = licensed || isLicence
			if err := c.add(title, path.Join(folder, name), filepath.Join(p.Module.Dir, folder, name)); err != nil {
				return err
			}
		}
		if folder == "." {
			break
		}
	}
	if !licensed {
		return fmt.Errorf("%s has no licence file in %s; use a copy that has one", title, p.Module.Dir)
	}
	return nil
}

func (c credits) add(title, label, source string) error {
	text, err := os.ReadFile(source)
	if err != nil {
		return fmt.Errorf("the licence of %s is missing: %w", title, err)
	}
	c.put(title, label, text)
	return nil
}

func (c credits) put(title, label string, text []byte) {
	if c[title] == nil {
		c[title] = map[string][]byte{}
	}
	c[title][label] = text
}

func (c credits) text(t target) []byte {
	titles := slices.Sorted(maps.Keys(c))
	text := fmt.Appendf(nil, "thorctl for %s contains the following, each under the terms given below.\n\n  %s\n", t, strings.Join(titles, "\n  "))
	for _, title := range titles {
		for _, label := range slices.Sorted(maps.Keys(c[title])) {
			rule := strings.Repeat("=", 80)
			text = fmt.Appendf(text, "\n%s\n%s: %s\n%s\n\n%s\n", rule, title, label, rule, bytes.Trim(c[title][label], "\r\n"))
		}
	}
	return text
}
