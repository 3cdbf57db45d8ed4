package procthor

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
	_, err = t.read(IndexName, IndexSchema, "stage-procthor index", &index)
	return index, err
}

// Registry has the hashes and dependency lists that the index leaves out.
type Registry struct {
	Schema string       `json:"schema"`
	Files  []File       `json:"files"` // all that were staged, by path
	Houses []Registered `json:"houses"`
}

// Registered is a house in the registry.
type Registered struct {
	House
	Dependencies []int `json:"dependencies"` // indexes of Files
	Thumbnail    File  `json:"thumbnail"`
}
