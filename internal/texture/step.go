package texture

import (
	"bytes"
	"encoding/gob"

	"github.com/thor-world/thorctl/provenance"
)

// Step is one conversion's place in the step cache, which worlds and previews share.
type Step struct {
	cache *provenance.Cache
	key   *provenance.Key
}

// NewStep names the conversion of the image with that digest. The cache may be nil.
func NewStep(cache *provenance.Cache, revision int, image provenance.Digest, role Role, o Options) Step {
	return Step{cache, provenance.NewKey("texture").Add("revision", revision).Add("image", image).Add("role", role).Add("options", o)}
}

// Load returns what was saved, without the data of an image that was kept.
func (s Step) Load() (c Converted, ok bool) {
	entry, ok := s.cache.Get(s.key)
	ok = ok && gob.NewDecoder(bytes.NewReader(entry)).Decode(&c) == nil
	return c, ok
}

// Save records what Convert returned.
func (s Step) Save(c Converted) {
	if c.Kept {
		c.Data = nil
	}
	var entry bytes.Buffer
	if s.cache != nil && gob.NewEncoder(&entry).Encode(c) == nil {
		s.cache.Put(s.key, entry.Bytes())
	}
}
