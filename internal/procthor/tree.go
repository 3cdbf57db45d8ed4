// Package procthor describes a staged tree of MolmoSpaces ProcTHOR houses: where
// its files lie, and what its documents hold. docs/procthor.md explains them.
//
// Package stage makes such a tree, and package catalog adds what a browser needs.
package procthor

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// The documents at the top of a staged tree.
const (
	StagedName   = "procthor-staged.json" // the Lock that was staged
	CamerasName  = "procthor-cameras.json"
	IndexName    = "procthor-index.json"
	RegistryName = "procthor-registry.json"
	PayloadsName = "procthor-payloads.json"
)

// The folders at the top of a staged tree. Only the first two come from archives.
const (
	ScenesFolder     = "scenes"
	ObjectsFolder    = "objects"
	WorldsFolder     = "worlds"
	ThumbnailsFolder = "thumbnails"
	PayloadsFolder   = "payloads"
)

// House names the files of one house. Like every path in a tree's documents,
// they are slash-separated and start from the top of the tree.
type House struct {
	ID  string `json:"id"` // such as "test_0"
	XML string `json:"xml"`
}

// Plan returns the path of the house JSON, which has its rooms.
func (h House) Plan() string { return strings.TrimSuffix(h.XML, ".xml") + ".json" }

// World returns the path of its world directory.
func (h House) World() string { return path.Join(WorldsFolder, h.ID) }

// Thumbnail returns the path of its picture.
func (h House) Thumbnail() string { return path.Join(ThumbnailsFolder, h.ID+".jpg") }

// CompareIDs puts test_9 before test_10.
func CompareIDs(a, b string) int {
	stem := func(id string) string { return strings.TrimRight(id, "0123456789") }
	return cmp.Or(strings.Compare(stem(a), stem(b)), len(a)-len(b), strings.Compare(a, b))
}

// File is what a file must hold.
type File struct {
	Path   string `json:"path"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}

// Tree is the folder at the top of a staged tree.
type Tree string

// Path returns where a path of the tree lies on this machine.
func (t Tree) Path(name string) string { return filepath.Join(string(t), filepath.FromSlash(name)) }

// Exists reports whether the folder has been staged or indexed.
func (t Tree) Exists() bool {
	_, staged := os.Stat(t.Path(StagedName))
	_, indexed := os.Stat(t.Path(IndexName))
	return staged == nil || indexed == nil
}
