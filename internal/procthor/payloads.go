package procthor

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
	Schema string            `json:"schema"`
	Folder string            `json:"folder"`
	Files  map[string]string `json:"files"`
	Base64 map[string][]byte `json:"base64,omitempty"` // those that are not UTF-8, which JSON cannot hold as text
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
