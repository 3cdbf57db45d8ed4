package mjcf

import (
	"cmp"
	"image"
	"image/color"
	"path"
	"slices"
	"strings"

	"github.com/thor-world/thorctl/internal/base/diag"
	"github.com/thor-world/thorctl/internal/base/refpath"
	"github.com/thor-world/thorctl/internal/image/png"
	"github.com/thor-world/thorctl/internal/image/texture"
	"github.com/thor-world/thorctl/internal/scene"
)

type textureAsset struct {
	at   *element
	cube bool
	builtinTexture

	file          Reference
	sides         [len(cubeFaces)]Reference
	rows, columns int
	layout        string
	hFlip, vFlip  bool
	channels      int
}

func (m *model) readTexture(f attrReader) *textureAsset {
	t := &textureAsset{at: f.element, channels: 3}
	kind, grid := "cube", [2]float64{1, 1}
	f.enum("type", &kind, "2d", "cube", "skybox")
	t.cube = kind != "2d"
	t.read(f, t.cube)
	if t.builtin != "none" {
		return t
	}
	t.file = m.assetFile(f.element, m.textureDir, "file")
	for i := 0; i < len(cubeFaces) && t.file.Path == ""; i++ {
		t.sides[i] = m.assetFile(f.element, m.textureDir, cubeFaces[i].attribute)
	}
	f.numbers("gridsize", grid[:])
	t.rows = f.toInt("gridsize", grid[0])
	t.columns = f.toInt("gridsize", grid[1])
	t.layout = f.get("gridlayout")
	if t.rows < 1 || t.columns < 1 || grid[0]*grid[1] > 12 || t.layout != "" && len(t.layout) != t.rows*t.columns {
		f.invalid("gridsize", "must have from 1 to 12 cells, one for each letter of gridlayout")
	}
	f.boolean("hflip", &t.hFlip)
	f.boolean("vflip", &t.vFlip)
	f.integer("nchannel", &t.channels)
	return t
}

// cubeFaces returns how many faces the image has, one above the other.
func (t *textureAsset) cubeFaces() int {
	switch {
	case !t.cube:
		return 0
	case t.file.Path != "" && t.rows*t.columns == 1:
		return 1
	}
	return len(cubeFaces)
}

// needsPixels reports whether the image's files must be decoded.
func (p *textureImage) needsPixels() bool {
	return p.cubeFaces() == len(cubeFaces) || p.hFlip || p.vFlip || p.blended || p.channels == 4
}

// checkPixels rejects images with too many pixels, before any is decoded or generated.
func (l *loader) checkPixels(images []*textureImage) error {
	var builtin, decoded int64
	for _, p := range images {
		if p.builtin != "none" {
			width, height := p.size(p.cube)
			if err := p.at.checkLimit(maxBuiltinSide, max(width, height)); err != nil {
				return err
			}
			builtin += width * height
		} else if p.needsPixels() {
			for _, r := range append(p.sides[:], p.file) {
				if r.Path != "" {
					_, data, _ := l.open(r) // loadImage reports what is wrong with it
					width, height, _ := texture.Size(data)
					decoded += int64(width * height)
				}
			}
		}
		if err := cmp.Or(p.at.checkLimit(maxBuiltinPixels, builtin), p.at.checkLimit(maxDecodedPixels, decoded)); err != nil {
			return err
		}
	}
	return nil
}

// loadImage sets p.image or, if the file is missing or unusable, p.warning. It is safe for
// concurrent use.
func (l *loader) loadImage(p *textureImage) error {
	data, err := l.imageFile(p)
	if err != nil {
		p.warning = diag.From(err)
		if isTextureWarning(p.warning) {
			return nil
		}
		return err
	}
	mime, _ := texture.MIMEType(data)
	p.image = &scene.Image{MIME: mime, Data: data, Separate: true}
	if p.file.Path != "" {
		p.image.Name = path.Base(p.file.Path)
	}
	return nil
}

const badImage = "bad-image"

// isTextureWarning reports whether a problem costs only the texture.
func isTextureWarning(m diag.Message) bool { return m.Code == missingFile || m.Code == badImage }

// imageFile passes a file through untouched whenever it can.
func (l *loader) imageFile(p *textureImage) (data []byte, err error) {
	var pixels *image.NRGBA
	switch {
	case p.builtin != "none":
		return p.generate(p.cube), nil
	case p.cubeFaces() == len(cubeFaces):
		pixels, err = l.stackFaces(p.textureAsset)
	case !p.needsPixels():
		return l.openImage(p.file)
	default:
		pixels, data, err = l.decodeImage(p.textureAsset, p.file)
	}
	if err != nil {
		return nil, err
	}
	p.translucent = p.channels == 4 && !pixels.Opaque()
	if !p.translucent && !pixels.Opaque() {
		for i := 3; i < len(pixels.Pix); i += 4 {
			pixels.Pix[i] = 255
		}
	} else if data != nil && !p.hFlip && !p.vFlip {
		return data, nil
	}
	return png.Encode(pixels), nil
}

func badImageError(r Reference, why any) error {
	return r.Message(badImage, "%q is %v", refpath.Shown(r.Path), why).WithFix("save it as PNG")
}

func (l *loader) openImage(r Reference) ([]byte, error) {
	if r.Path == "" {
		return nil, r.Message(badImage, "there is neither a file nor a builtin").WithFix(fixReference)
	}
	_, data, err := l.open(r)
	if err != nil {
		return nil, err
	}
	if mime, _ := texture.MIMEType(data); mime != "image/png" && mime != "image/jpeg" {
		return nil, badImageError(r, "neither PNG nor JPEG")
	}
	if _, _, err := texture.Size(data); err != nil {
		return nil, badImageError(r, err)
	}
	return data, nil
}

// decodeImage returns a file's pixels, flipped as the texture asks, and its bytes.
func (l *loader) decodeImage(t *textureAsset, r Reference) (*image.NRGBA, []byte, error) {
	data, err := l.openImage(r)
	if err != nil {
		return nil, nil, err
	}
	pixels, err := texture.Decode(data)
	if err != nil {
		return nil, nil, badImageError(r, err)
	}
	if t.hFlip || t.vFlip {
		pixels = flipped(pixels, t.hFlip, t.vFlip)
	}
	return pixels, data, nil
}

func flipped(from *image.NRGBA, horizontal, vertical bool) *image.NRGBA {
	to, last := image.NewNRGBA(from.Rect), from.Rect.Max.Sub(image.Pt(1, 1))
	mirror := func(i, last int, flip bool) int {
		if flip {
			return last - i
		}
		return i
	}
	for y := range last.Y + 1 {
		for x := range last.X + 1 {
			to.SetNRGBA(x, y, from.NRGBAAt(mirror(x, last.X, horizontal), mirror(y, last.Y, vertical)))
		}
	}
	return to
}

// decodeFaces gathers a cube's faces from a grid or from their own files. One that is not given is nil.
func (l *loader) decodeFaces(t *textureAsset) (faces [len(cubeFaces)]*image.NRGBA, err error) {
	var grid *image.NRGBA
	if t.file.Path != "" {
		grid, _, err = l.decodeImage(t, t.file)
	}
	for i := 0; i < len(faces) && err == nil; i++ {
		if cell := strings.LastIndexByte(t.layout, cubeFaces[i].letter); grid != nil && cell >= 0 {
			size := image.Pt(grid.Rect.Dx()/t.columns, grid.Rect.Dy()/t.rows)
			corner := image.Pt(cell%t.columns*size.X, cell/t.columns*size.Y)
			faces[i] = grid.SubImage(image.Rectangle{corner, corner.Add(size)}).(*image.NRGBA)
		} else if t.sides[i].Path != "" {
			faces[i], _, err = l.decodeImage(t, t.sides[i])
		}
	}
	return faces, err
}

// stackFaces puts a cube's faces one above the other, and fills a missing one with rgb1.
func (l *loader) stackFaces(t *textureAsset) (*image.NRGBA, error) {
	faces, err := l.decodeFaces(t)
	if err != nil {
		return nil, err
	}
	side := 1
	for _, face := range faces {
		if face != nil {
			side = max(side, face.Rect.Dx())
		}
	}
	misfit := func(face *image.NRGBA) bool { return face != nil && face.Rect.Size() != image.Pt(side, side) }
	if slices.ContainsFunc(faces[:], misfit) || side*len(faces) > texture.MaxSide {
		return nil, t.at.message(badImage, "the faces are not equal squares of at most %d pixels a side", texture.MaxSide/len(faces)).WithFix("resize them")
	}
	fill := toPixel(t.rgb1)
	stack := image.NewNRGBA(image.Rect(0, 0, side, side*len(faces)))
	for pixel := range slices.Chunk(stack.Pix, 4) {
		copy(pixel, []byte{fill.R, fill.G, fill.B, fill.A})
	}
	for i, face := range faces {
		for y := 0; y < side && face != nil; y++ {
			copy(stack.Pix[(i*side+y)*stack.Stride:][:stack.Stride], face.Pix[y*face.Stride:])
		}
	}
	return stack, nil
}

func toPixel(c [3]float64) color.NRGBA {
	return color.NRGBA{uint8(255 * clamp01(c[0])), uint8(255 * clamp01(c[1])), uint8(255 * clamp01(c[2])), 255}
}
