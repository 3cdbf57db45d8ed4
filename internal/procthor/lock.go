package procthor

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/thor-world/thorctl/internal/diag"
)

// LockSchema is the schema of a lock, and so of StagedName.
const LockSchema = "thorctl.procthor-lock/1"

// Lock pins archives, and the members of them that some houses need.
type Lock struct {
	Schema   string            `json:"schema"`
	Upstream Upstream          `json:"upstream"`
	Versions map[string]string `json:"versions"` // by destination
	Credit
	Houses   []House   `json:"houses"`
	Archives []Archive `json:"archives"`
}

// Upstream is the data set that publishes the archives.
type Upstream struct {
	URL string `json:"url"`
	Pin string `json:"pin"` // its commit, or "" if that was not given
}

// Archive is a .tar.zst, whose path starts from the folder of archives.
type Archive struct {
	File
	URL         string `json:"url"`
	Destination string `json:"destination"` // the folder of the tree that its members go to
	// Verified says that an earlier lock had this hash. If not, it was only recorded.
	Verified bool   `json:"verified"`
	Members  []File `json:"members"` // those that are selected
}

// Staged returns a member under its path in the tree.
func (a *Archive) Staged(member File) File {
	member.Path = a.Destination + "/" + member.Path
	return member
}

// Files returns every selected member under its path in the tree.
func (l *Lock) Files() (files []File) {
	for _, a := range l.Archives {
		for _, member := range a.Members {
			files = append(files, a.Staged(member))
		}
	}
	return files
}

// Unverified counts the archives whose hashes were only recorded.
func (l *Lock) Unverified() (count int) {
	for _, a := range l.Archives {
		if !a.Verified {
			count++
		}
	}
	return count
}

// ParseLock reads a lock, and checks that it stages nothing outside a tree's two source folders.
func ParseLock(file string, data []byte) (*Lock, error) {
	var head struct{ Schema any }
	if !json.Valid(data) {
		return nil, diag.New("bad-lock", file, "", "is not JSON: %v", json.Unmarshal(data, &head)).WithFix("write it again with `thorctl stage-procthor lock`")
	}
	if json.Unmarshal(data, &head) != nil || head.Schema != LockSchema {
		return nil, diag.New("foreign-lock", file, "", "is not a lock of the shape %s", LockSchema).
			WithFix("`thorctl stage-procthor lock --archives DIR --from %s --lock NEW.json` makes one that enforces its hashes", file)
	}
	l := new(Lock)
	place, problem := "", ""
	if err := json.Unmarshal(data, l); err != nil {
		problem = err.Error()
	} else if place, problem = l.fault(); problem == "" {
		return l, nil
	}
	return nil, diag.New("bad-lock", file, place, "%s", problem).WithFix("write it again with `thorctl stage-procthor lock`")
}

var (
	sha256Pattern = regexp.MustCompile(`^[0-9a-f]{64}$`)
	idPattern     = regexp.MustCompile(`^\w[\w-]*$`)
)

// IsPlain reports whether a slash-separated path stays inside its folder on every system.
func IsPlain(name string) bool {
	hasDrive := len(name) > 1 && name[1] == ':'
	return name != "." && fs.ValidPath(name) && filepath.IsLocal(name) && !hasDrive && !strings.ContainsAny(name, "\\\x00")
}

func (f File) fault() string {
	switch {
	case !IsPlain(f.Path):
		return fmt.Sprintf("the path %q is not a plain relative one", f.Path)
	case f.Size < 0:
		return "the size is negative"
	case !sha256Pattern.MatchString(f.SHA256):
		return "sha256 must be 64 lower-case hexadecimal digits"
	}
	return ""
}

func (l *Lock) fault() (place, problem string) {
	isFile := map[string]bool{} // false for a folder
	for i, a := range l.Archives {
		top, _, _ := strings.Cut(a.Destination, "/")
		if !IsPlain(a.Destination) || top != ScenesFolder && top != ObjectsFolder {
			problem = fmt.Sprintf("the destination %q is not under %s/ or %s/", a.Destination, ScenesFolder, ObjectsFolder)
		}
		if problem = cmp.Or(a.fault(), problem); problem != "" {
			return fmt.Sprintf("archives[%d]", i), problem
		}
		for k, member := range a.Members {
			if problem = cmp.Or(member.fault(), claim(isFile, a.Staged(member).Path)); problem != "" {
				return fmt.Sprintf("archives[%d].members[%d]", i, k), problem
			}
		}
	}
	seen := map[string]bool{}
	for i, h := range l.Houses {
		if !idPattern.MatchString(h.ID) || seen[h.ID] {
			problem = fmt.Sprintf("the id %q is repeated, or is more than letters, digits, _ and -", h.ID)
		} else if !isFile[h.XML] || !isFile[h.Plan()] {
			problem = fmt.Sprintf("no archive provides both %q and %q", h.XML, h.Plan())
		}
		if seen[h.ID] = true; problem != "" {
			return fmt.Sprintf("houses[%d]", i), problem
		}
	}
	if len(l.Houses) == 0 {
		return "houses", "there is none"
	}
	return "", ""
}

// claim takes a path for a file, and those above it for folders.
func claim(isFile map[string]bool, name string) (problem string) {
	if _, taken := isFile[name]; taken {
		return fmt.Sprintf("%q is staged twice", name)
	}
	isFile[name] = true
	for dir := path.Dir(name); dir != "." && dir != "/"; dir = path.Dir(dir) {
		if isFile[dir] {
			return fmt.Sprintf("%q is both a file and a folder", dir)
		}
		isFile[dir] = false
	}
	return ""
}

// Staged reads the lock that the tree was staged from, and returns its text too.
func (t Tree) Staged() (*Lock, []byte, error) {
	text, err := os.ReadFile(t.Path(StagedName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, diag.New(Missing, string(t), "", "is not a staged tree").WithFix("run `thorctl stage-procthor --archives DIR --output %s`", t)
	} else if err != nil {
		return nil, nil, Unreadable(t.Path(StagedName), err)
	}
	lock, err := ParseLock(t.Path(StagedName), text)
	return lock, text, err
}
