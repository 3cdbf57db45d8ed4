package procthor

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

// CamerasSchema is the schema of CamerasName.
const CamerasSchema = "thorctl.procthor-cameras/1"

// Cameras says where each house opens.
type Cameras struct {
	Schema   string        `json:"schema"`
	Revision int           `json:"revision"`
	Houses   []HouseCamera `json:"houses"`
}

// Camera is a view in a world's frame: metres, with Y up.
type Camera struct {
	Position [3]float64 `json:"position"`
	Target   [3]float64 `json:"target"`
	FOV      float64    `json:"fov"` // vertical, in degrees
}

// HouseCamera is a camera, and the files that it was chosen for.
type HouseCamera struct {
	ID          string `json:"id"`
	XMLSHA256   string `json:"xml_sha256"`
	HouseSHA256 string `json:"house_sha256"`
	// Reviewed is set by a user, to keep the camera as it is.
	Reviewed bool `json:"reviewed"`
	Camera
	Room      string  `json:"room"`
	RoomType  string  `json:"room_type"`
	ClearRays int     `json:"clear_rays"`
	Depth     float64 `json:"depth"` // the mean of the rays' bounded lengths
}

// Cameras reads the tree's cameras. A misspelt key is an error, since the file is
// written again without it: "reviewd" would cost a user their camera.
func (t Tree) Cameras() (c Cameras, err error) {
	doc, err := t.readJSON(CamerasName, CamerasSchema, "stage-procthor cameras", &c)
	if err != nil {
		return Cameras{}, err
	}
	if misspelt := doc.TypoWarnings(); len(misspelt) > 0 {
		return Cameras{}, misspelt[0]
	}
	return c, nil
}

// OpeningCamera returns the camera of a staged house, given its XML file or its world
// directory. It is nil for anything else, or if the camera was chosen for other files.
func OpeningCamera(at, xmlSHA256 string) *Camera {
	at, err := filepath.Abs(at)
	if err != nil {
		return nil
	}
	tree := Tree(filepath.Dir(filepath.Dir(at)))
	if filepath.Base(string(tree)) == ScenesFolder {
		tree = Tree(filepath.Dir(string(tree)))
	} else if filepath.Base(filepath.Dir(at)) != WorldsFolder {
		return nil
	}
	cameras, _ := tree.Cameras() // without any, a view is found as for every other world
	for _, c := range cameras.Houses {
		if c.XMLSHA256 != xmlSHA256 {
			continue
		}
		plans, _ := fs.Glob(os.DirFS(string(tree)), path.Join(ScenesFolder, "*", c.ID+".json"))
		for _, plan := range plans {
			if data, err := ReadDocument(tree.Path(plan)); err == nil && HashBytes(plan, data).SHA256 == c.HouseSHA256 {
				return &c.Camera
			}
		}
	}
	return nil
}

// The schemas of IndexName and RegistryName.
const (
	IndexSchema    = "thorctl.procthor-index/1"
	RegistrySchema = "thorctl.procthor-registry/1"
)

// Index is all that a picker needs, and is small enough to load first.
type Index struct {
	Schema       string            `json:"schema"`
	Revision     int               `json:"revision"`
	Capabilities Capabilities      `json:"capabilities"`
	Versions     map[string]string `json:"versions"` // by folder, such as "objects/thor"
	Sources      Sources           `json:"sources"`
	Inventory    Inventory         `json:"inventory"`
	Registry     string            `json:"registry"`
	Houses       []Card            `json:"houses"`
}

// Capabilities say what the houses offer a viewer.
type Capabilities struct {
	Geometry bool `json:"geometry"`
	Textures bool `json:"textures"`
	Labels   bool `json:"labels"`
	Joints   bool `json:"joints"`
	Physics  bool `json:"physics"` // never: nothing is simulated
}

// Credit is what anyone who shows the houses must show with them.
type Credit struct {
	Attribution string `json:"attribution"`
	License     string `json:"license"`
	LicenseURL  string `json:"license_url"`
}

// Sources say where the houses came from.
type Sources struct {
	Credit
	Upstream string `json:"upstream"` // a URL
	Archives int    `json:"archives"`
	Verified bool   `json:"verified"` // whether an earlier lock confirmed every archive's hash
	Notice   string `json:"notice"`
}

// Inventory counts what was staged.
type Inventory struct {
	Houses   int   `json:"houses"`
	Files    int   `json:"files"`
	Bytes    int64 `json:"bytes"`
	Meshes   int   `json:"meshes"`
	Textures int   `json:"textures"`
}

// Card is a house as it was staged: no edit changes it.
type Card struct {
	ID        string         `json:"id"`
	Title     string         `json:"title"`
	World     string         `json:"world"`
	Thumbnail string         `json:"thumbnail"`
	Camera    Camera         `json:"camera"`
	Rooms     map[string]int `json:"rooms"` // how many of each type
	Area      float64        `json:"area"`  // of the floor, in square metres
	Objects   int            `json:"objects"`
	Joints    int            `json:"joints"` // hinges and slides
	Triangles int            `json:"triangles"`
}

// Index reads the tree's index.
func (t Tree) Index() (index Index, err error) {
	_, err = t.readJSON(IndexName, IndexSchema, "stage-procthor index", &index)
	return index, err
}

// Registry has the hashes and dependency lists that the index leaves out.
type Registry struct {
	Schema string          `json:"schema"`
	Files  []File          `json:"files"` // all that were staged, by path
	Houses []RegistryEntry `json:"houses"`
}

// RegistryEntry is a house in the registry.
type RegistryEntry struct {
	House
	Dependencies []int `json:"dependencies"` // indexes of Files
	Thumbnail    File  `json:"thumbnail"`
}

// The schemas of PayloadsName, and of a bundle's contents.
const (
	PayloadsSchema = "thorctl.procthor-payloads/1"
	BundleSchema   = "thorctl.procthor-bundle/1"
)

// Payloads lists what a browser downloads.
type Payloads struct {
	Schema   string `json:"schema"`
	Revision int    `json:"revision"`
	// Fingerprint is the SHA-256 of this document as canonical JSON, with "" in its place.
	Fingerprint string         `json:"fingerprint"`
	Bundles     []Bundle       `json:"bundles"`
	Previews    []Preview      `json:"previews"`
	Houses      []HousePayload `json:"houses"`
}

// Bundle is the gzip of a BundleContents.
type Bundle struct {
	File
	Folder string `json:"folder"`
}

// BundleContents is the OBJ files of a prefab or a scene, by their paths from its folder.
type BundleContents struct {
	Base64 map[string][]byte `json:"base64,omitempty"` // the files that are not UTF-8, which JSON cannot hold as text
	Files  map[string]string `json:"files"`
	Folder string            `json:"folder"`
	Schema string            `json:"schema"`
}

// Preview is a texture as WebP.
type Preview struct {
	File
	Source       string `json:"source"`
	SourceSHA256 string `json:"source_sha256"`
	Width        int    `json:"width"`
	Height       int    `json:"height"`
}

// HousePayload is what one house uses.
type HousePayload struct {
	ID          string `json:"id"`
	World       string `json:"world"`
	WorldSHA256 string `json:"world_sha256"` // of version 1's world file
	Bundles     []int  `json:"bundles"`
	Previews    []int  `json:"previews"`
}
