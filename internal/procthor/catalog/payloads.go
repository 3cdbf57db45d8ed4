package catalog

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"

	"github.com/thor-world/thorctl/compiler"
	"github.com/thor-world/thorctl/internal/base/diag"
	"github.com/thor-world/thorctl/internal/base/jsondoc"
	"github.com/thor-world/thorctl/internal/image/texture"
	"github.com/thor-world/thorctl/internal/procthor"
	"github.com/thor-world/thorctl/provenance"
)

// textureOptions is how both previews and worlds store textures, so that each is encoded once.
var textureOptions = texture.Options{Mode: texture.WebP, Size: 1024, Quality: texture.DefaultQuality}

func isMesh(f procthor.File) bool    { return strings.EqualFold(path.Ext(f.Path), ".obj") }
func isTexture(f procthor.File) bool { return strings.EqualFold(path.Ext(f.Path), ".png") }

var prefabFolder = regexp.MustCompile(`^(.*?/Prefabs?/[^/]+)/`)

// bundleFolder returns the prefab that a mesh is part of, or else the folder that it lies in.
func bundleFolder(mesh string) string {
	if parts := prefabFolder.FindStringSubmatch(mesh); parts != nil {
		return parts[1]
	}
	return path.Dir(mesh)
}

func (b *builder) buildPayloads(ctx context.Context) error {
	worlds, err := b.buildWorlds(ctx)
	if err != nil {
		return err
	}
	b.shared.Clear() // no house is read again
	meshes := map[string][]procthor.File{}
	var textures []procthor.File
	bundleOf, previewOf := map[string]int{}, map[string]int{}
	for _, f := range b.sorted {
		if name := f.Path; isMesh(f) {
			meshes[bundleFolder(name)] = append(meshes[bundleFolder(name)], f)
		} else if isTexture(f) {
			previewOf[name] = len(textures)
			textures = append(textures, f)
		}
	}
	folders := slices.Sorted(maps.Keys(meshes))
	document := procthor.Payloads{
		Schema: procthor.PayloadsSchema, Revision: compiler.Revision,
		Bundles: make([]procthor.Bundle, len(folders)), Previews: make([]procthor.Preview, len(textures)),
	}
	err = b.forEach(ctx, "bundling meshes", len(folders), func(i int) (err error) {
		document.Bundles[i], err = cachedStep(b, stepKey("bundle", meshes[folders[i]]...),
			func(bundle procthor.Bundle) bool { return b.isCurrent(bundle.File) },
			func() (procthor.Bundle, error) { return b.bundle(ctx, folders[i], meshes[folders[i]]) })
		return err
	})
	if err != nil {
		return err
	}
	err = b.forEach(ctx, "making previews", len(textures), func(i int) (err error) {
		document.Previews[i], err = cachedStep(b, stepKey("preview", textures[i]),
			func(p procthor.Preview) bool { return b.isCurrent(p.File) },
			func() (procthor.Preview, error) { return b.preview(ctx, textures[i]) })
		return err
	})
	if err != nil {
		return err
	}

	for i, folder := range folders {
		for _, f := range meshes[folder] {
			bundleOf[f.Path] = i
		}
	}
	for i, h := range b.houses {
		document.Houses = append(document.Houses, procthor.HousePayload{ID: h.ID, World: h.World(), WorldSHA256: worlds[i], Bundles: b.dependencyIndices(h, bundleOf), Previews: b.dependencyIndices(h, previewOf)})
	}
	text, err := provenance.Canonical(document)
	if err != nil {
		return err
	}
	document.Fingerprint = procthor.HashBytes("", text).SHA256
	return b.publishCanonical(ctx, procthor.PayloadsName, document)
}

// compressors are kept, since each has tables that are larger than most bundles.
var compressors = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

func (b *builder) bundle(ctx context.Context, folder string, meshes []procthor.File) (bundle procthor.Bundle, err error) {
	contents := procthor.BundleContents{Schema: procthor.BundleSchema, Folder: folder, Files: map[string]string{}, Base64: map[string][]byte{}}
	for _, f := range meshes {
		data, err := b.read(f.Path)
		if err != nil {
			return bundle, err
		}
		if name := strings.TrimPrefix(f.Path, folder+"/"); utf8.Valid(data) {
			contents.Files[name] = string(data)
		} else {
			contents.Base64[name] = data
		}
	}
	text, err := jsondoc.Marshal(contents)
	if err != nil {
		return bundle, err
	}
	var compressed bytes.Buffer
	zw := compressors.Get().(*gzip.Writer)
	defer compressors.Put(zw)
	zw.Reset(&compressed)
	_, _ = zw.Write(text) // a buffer takes everything
	_ = zw.Close()
	bundle.Folder = folder
	bundle.File, err = b.writeIfChanged(ctx, path.Join(procthor.PayloadsFolder, "meshes", folder+".json.gz"), compressed.Bytes())
	return bundle, err
}

func (b *builder) preview(ctx context.Context, f procthor.File) (p procthor.Preview, err error) {
	data, err := b.read(f.Path)
	if err != nil {
		return p, err
	}
	data, err = texture.Preview(ctx, b.Cache, compiler.Revision, data, textureOptions)
	if err == nil {
		p.Width, p.Height, err = texture.Size(data)
	}
	if _, isMessage := errors.AsType[diag.Message](err); isMessage {
		return p, diag.WithLocation(b.tree.Path(f.Path), "", err)
	} else if err != nil {
		return p, diag.New("bad-image", b.tree.Path(f.Path), "", "the image is %v", err).WithFix("leave the houses that use it out of the lock with --houses")
	}
	p.Source, p.SourceSHA256 = f.Path, f.SHA256
	p.File, err = b.writeIfChanged(ctx, path.Join(procthor.PayloadsFolder, "textures", f.Path+".webp"), data)
	return p, err
}
