// Package refpath keeps absolute paths out of outputs. A scene may refer to a file
// by a path that names its author and their folders, and outputs get published.
//
// Every path here is separated by slashes.
package refpath

import (
	"crypto/sha256"
	"fmt"
	"path"
	"regexp"
	"strings"
)

// Exporters also put a folder of their own before a drive, or an option before a path.
var absolute = regexp.MustCompile(`(^|[\s"])/|(^|[\s"/])([a-zA-Z]|(?i:file)):/`)

// IsAbsolute reports whether a reference holds an absolute path of any system.
func IsAbsolute(reference string) bool {
	for i := range len(reference) {
		// A scene may have thousands of references, so the pattern sees only those that could match.
		if reference[i] == '/' && (i == 0 || reference[i-1] <= '"' || reference[i-1] == ':') {
			return absolute.MatchString(reference)
		}
	}
	return false
}

// Shown returns a reference as a warning may give it.
func Shown(reference string) string {
	if IsAbsolute(reference) {
		return path.Base(reference)
	}
	return reference
}

const pinnedPrefix = "@absolute/"

// Pinned returns the name under which a recipe pins a reference. It depends on the
// reference alone, so that a stored scene finds its files on any machine.
func Pinned(reference string) string {
	if IsAbsolute(reference) {
		folder, name := path.Split(reference)
		sum := sha256.Sum256([]byte(folder))
		reference = fmt.Sprintf("%s%x/%s", pinnedPrefix, sum[:4], name)
	}
	return strings.ToValidUTF8(reference, "\uFFFD") // a recipe can hold only Unicode
}

// HidesFolder reports whether a pinned name stands for an absolute path.
func HidesFolder(name string) bool { return strings.HasPrefix(name, pinnedPrefix) }
