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
	doc, err := t.read(CamerasName, CamerasSchema, "stage-procthor cameras", &c)
	if err != nil {
		return Cameras{}, err
	}
	if misspelt := doc.Misspelt(); len(misspelt) > 0 {
		return Cameras{}, misspelt[0]
	}
	return c, nil
}

// Opening returns the camera of a staged house, given its XML file or its world
// directory. It is nil for anything else, or if the camera is bound to other files.
func Opening(at, xmlSHA256 string) *Camera {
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
			if data, err := ReadDocument(tree.Path(plan)); err == nil && Describe(plan, data).SHA256 == c.HouseSHA256 {
				return &c.Camera
			}
		}
	}
	return nil
}
