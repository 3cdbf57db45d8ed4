package texture

import (
	"context"
	"image"

	"github.com/thor-world/thorctl/internal/base/bincode"
	"github.com/thor-world/thorctl/provenance"
)

// StepKey names the conversion of the image with that digest in the step
// cache, where worlds and previews share it.
func StepKey(revision int, image provenance.Digest, role Role, o Options) *provenance.Key {
	return provenance.NewKey("texture").Add("revision", revision).Add("image", image).Add("role", role).Add("options", o)
}

// Save puts c in the cache, which may be nil, without the data of an image that was kept.
func (c Converted) Save(cache *provenance.Cache, key *provenance.Key) {
	if cache != nil {
		cache.Put(key, c.encodeEntry())
	}
}

func (c Converted) encodeEntry() []byte {
	if c.Kept {
		c.Data = nil
	}
	return bincode.Marshal(&c)
}

// DecodeCacheEntry decodes what Save put in the cache. Another machine may have written
// the entry, so it must hold an image or the reason for none.
func DecodeCacheEntry(entry []byte) (c Converted, ok bool) {
	decoded, err := bincode.Unmarshal[Converted](entry)
	if err != nil {
		return c, false
	}
	c = *decoded
	if c.Data == nil {
		return c, c.Kept || c.Problem != ""
	}
	_, _, err = Size(c.Data)
	return c, err == nil
}

// Preview returns a colour image as WebP, in proportion and with its alpha, even
// where Convert would choose something smaller. It is encoded only if no world's build has done that.
func Preview(ctx context.Context, cache *provenance.Cache, revision int, data []byte, o Options) (preview []byte, err error) {
	o.Mode = WebP
	role := Role{Kind: Color}
	entry, _ := cache.Get(StepKey(revision, provenance.Sum(StripMetadata(data)), role, o))
	if c, ok := DecodeCacheEntry(entry); ok && c.Solid == nil && formatOf(c.Data) == webpFormat {
		return c.Data, nil
	}
	if decodeErr := WithDecoded(data, func(img *image.NRGBA) { preview, err = o.encode(ctx, webpFormat, img, role) }); decodeErr != nil {
		return nil, decodeErr
	}
	return preview, err
}
