package procthor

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

// Cameras reads the tree's cameras.
func (t Tree) Cameras() (c Cameras, err error) {
	err = t.read(CamerasName, CamerasSchema, "stage-procthor cameras", &c)
	return c, err
}
