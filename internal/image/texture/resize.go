package texture

import (
	"context"
	"encoding/binary"
	"image"
	"math"

	"github.com/thor-world/thorctl/internal/base/parallel"
	"github.com/thor-world/thorctl/internal/base/vecmath"
)

// Resize returns an image at another size, or the image itself at its own. Colours
// are filtered in linear space with premultiplied alpha, normals are renormalized,
// and a mask keeps its alpha coverage.
func Resize(ctx context.Context, img *image.NRGBA, width, height int, role Role) *image.NRGBA {
	if img.Rect.Size() == image.Pt(width, height) {
		return img
	}
	out := resample(ctx, img, width, height, role)
	if role.Cutoff > 0 {
		preserveCoverage(out, coverageOf(img, role.Cutoff), role.Cutoff)
	}
	return out
}

// MipChain returns the picture and its mip levels down to 1×1, filtered as by Resize.
func MipChain(ctx context.Context, img *image.NRGBA, role Role) []*image.NRGBA {
	levels := []*image.NRGBA{img}
	for last := img; max(last.Rect.Dx(), last.Rect.Dy()) > 1; levels = append(levels, last) {
		last = resample(ctx, last, max(last.Rect.Dx()/2, 1), max(last.Rect.Dy()/2, 1), role)
	}
	if role.Cutoff > 0 { // only now, so that no level is made from altered alpha
		coverage := coverageOf(img, role.Cutoff)
		for _, level := range levels[1:] {
			preserveCoverage(level, coverage, role.Cutoff)
		}
	}
	return levels
}

// A tap is a source texel's weight in a destination texel, along one axis.
type tap struct {
	index  int
	weight float32
}

// filterTaps returns a box filter for minification, and a bilinear one for
// magnification. Neither reaches across an edge, so the wrap mode does not
// matter, and neither rings, so alpha stays a weight.
func filterTaps(srcSize, size int, nearest bool) [][]tap {
	taps := make([][]tap, size)
	for i := range taps {
		if size > srcSize && !nearest {
			centre := min(max((2*i+1)*srcSize-size, 0), 2*size*(srcSize-1)) // in source texels over 2×size
			left, part := centre/(2*size), float32(centre%(2*size))/float32(2*size)
			taps[i] = []tap{{left, 1 - part}, {min(left+1, srcSize-1), part}}
			continue
		}
		for from := i * srcSize / size; from*size < (i+1)*srcSize; from++ {
			overlap := min((from+1)*size, (i+1)*srcSize) - max(from*size, i*srcSize)
			taps[i] = append(taps[i], tap{from, float32(overlap) / float32(srcSize)})
		}
	}
	return taps
}

// A texelSum is a weighted sum of texels with premultiplied alpha. total is the
// sum of the colour weights.
type texelSum struct {
	color        vecmath.Vec3f // apart, since the compiler keeps no struct of five fields in registers
	alpha, total float32
}

// minCoverage lets a wholly transparent area keep its own colour.
const minCoverage = 1.0 / (1 << 24)

func resample(ctx context.Context, img *image.NRGBA, width, height int, role Role) *image.NRGBA {
	out := image.NewNRGBA(image.Rect(0, 0, width, height))
	xTaps, yTaps := filterTaps(img.Rect.Dx(), width, role.Blocky), filterTaps(img.Rect.Dy(), height, role.Blocky)
	parallel.Ranges(ctx, height, 64, func(lo, hi int) {
		columns := make([]texelSum, img.Rect.Dx())
		for y := lo; y < hi; y++ {
			clear(columns)
			for _, t := range yTaps[y] {
				role.addRow(columns, img.Pix[t.index*img.Stride:], t.weight)
			}
			for x, taps := range xTaps {
				var sum texelSum
				for _, t := range taps {
					sum = sum.plus(&columns[t.index], t.weight)
				}
				binary.LittleEndian.PutUint32(out.Pix[y*out.Stride+4*x:], role.Kind.encode(sum))
			}
		}
	})
	if role.Coverage {
		dilate(out)
	}
	return out
}

func (role Role) addRow(sums []texelSum, row []byte, weight float32) {
	values := role.Kind.DecodeTable()
	for x := range sums {
		texel, sum := (*[4]byte)(row[4*x:]), &sums[x]
		alpha, colorWeight := unorm[texel[3]], weight
		if role.Coverage {
			colorWeight = float32(weight * (alpha + minCoverage))
		}
		sum.color.X += float32(colorWeight * values[texel[0]])
		sum.color.Y += float32(colorWeight * values[texel[1]])
		sum.color.Z += float32(colorWeight * values[texel[2]])
		sum.alpha += float32(weight * alpha)
		sum.total += colorWeight
	}
}

func (m texelSum) plus(other *texelSum, weight float32) texelSum {
	return texelSum{m.color.Add(other.color.Scale(weight)), m.alpha + float32(weight*other.alpha), m.total + float32(weight*other.total)}
}

// packTexel returns a texel as a little-endian word.
func packTexel(r, g, b, alpha uint8) uint32 {
	return uint32(r) | uint32(g)<<8 | uint32(b)<<16 | uint32(alpha)<<24
}

func (k Kind) encode(m texelSum) uint32 {
	mean := m.color.Scale(1 / m.total)
	alpha := toUnorm(m.alpha)
	switch k {
	case Color:
		return packTexel(LinearToSRGB(mean.X), LinearToSRGB(mean.Y), LinearToSRGB(mean.Z), alpha)
	case Normal:
		if mean.Dot(mean) < 1e-4 { // directions that cancel leave only rounding
			mean = vecmath.Vec3f{Z: 1}
		}
		mean = mean.Unit().Add(vecmath.Vec3f{X: 1, Y: 1, Z: 1}).Scale(0.5)
	}
	return packTexel(toUnorm(mean.X), toUnorm(mean.Y), toUnorm(mean.Z), alpha)
}

// dilate gives each transparent texel the colour of its visible neighbours, if
// it has any. A GPU blends colours without regard to alpha, and would otherwise
// draw whatever lies under the transparent ones as a fringe.
func dilate(img *image.NRGBA) {
	width, height := img.Rect.Dx(), img.Rect.Dy()
	for y := range height {
		for x := range width {
			texel := img.Pix[y*img.Stride+4*x:][:4]
			if texel[3] > 0 {
				continue
			}
			var sum texelSum
			for v := max(y-1, 0); v <= min(y+1, height-1); v++ {
				for u := max(x-1, 0); u <= min(x+1, width-1); u++ {
					if near := img.Pix[v*img.Stride+4*u:][:4]; near[3] > 0 {
						color := vecmath.V(SRGBToLinear(near[0]), SRGBToLinear(near[1]), SRGBToLinear(near[2]))
						sum = sum.plus(&texelSum{color: color, total: 1}, unorm[near[3]])
					}
				}
			}
			if sum.total > 0 {
				binary.LittleEndian.PutUint32(texel, Color.encode(sum))
			}
		}
	}
}

// coverageTable returns, for each alpha, the fraction of texels that have at least that.
func coverageTable(img *image.NRGBA) (atLeast [256]float64) {
	var counts [256]int
	width, height := img.Rect.Dx(), img.Rect.Dy()
	for y := range height {
		for x := range width {
			counts[img.Pix[y*img.Stride+4*x+3]]++
		}
	}
	for alpha, count := 255, 0; alpha >= 0; alpha-- {
		count += counts[alpha]
		atLeast[alpha] = float64(count) / float64(width*height)
	}
	return atLeast
}

func coverageOf(img *image.NRGBA, cutoff uint8) float64 { return coverageTable(img)[cutoff] }

// preserveCoverage remaps alpha so that the wanted fraction of texels passes the cutoff,
// as nearly as may be. Averaging alone makes foliage thin out with distance.
// After Castaño, "Computing Alpha Mipmaps" (2010), but 0 and 255 stay as they are.
func preserveCoverage(img *image.NRGBA, wanted float64, cutoff uint8) {
	atLeast, to := coverageTable(img), int(cutoff)
	from := to // the alpha that becomes the cutoff
	for distance := 1; distance < 255; distance++ {
		for _, alpha := range []int{to - distance, to + distance} {
			if alpha > 0 && alpha < 256 && math.Abs(atLeast[alpha]-wanted) < math.Abs(atLeast[from]-wanted) {
				from = alpha
			}
		}
	}
	var remap [256]uint8
	for alpha := range remap {
		if alpha < from {
			remap[alpha] = uint8(alpha * to / from)
		} else {
			remap[alpha] = uint8(255 - (255-alpha)*(255-to)/max(255-from, 1))
		}
	}
	for i := 3; i < len(img.Pix); i += 4 {
		img.Pix[i] = remap[img.Pix[i]]
	}
}
