package meshopt

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"testing"
)

// unpacked applies a filter to one element and returns its normalized components.
func unpacked(f Filter, element []byte) (v [4]float32) {
	f.Apply(element, len(element))
	a, b, c, d := load(element)
	one := signedMax(2 * len(element))
	for i, component := range [...]int32{a, b, c, d} {
		if f == Color {
			v[i] = float32(component&(2*one+1)) / float32(2*one+1)
		} else {
			v[i] = float32(component) / float32(one)
		}
	}
	return v
}

func distance(a, b [4]float32) (most float32) {
	for i := range a {
		most = max(most, abs(a[i]-b[i]))
	}
	return most
}

var precisions = []struct{ size, bits int }{{4, 4}, {4, 8}, {8, 8}, {8, 11}, {8, 16}}

func TestOctahedralKeepsDirections(t *testing.T) {
	rng := seeded(1)
	for _, p := range precisions {
		element := make([]byte, p.size)
		for range 2000 {
			v := randomUnit(rng, 3)
			v[3] = float32(rng.IntN(3) - 1)
			PackOctahedral(element, 7*v[0], 7*v[1], 7*v[2], v[3], p.bits)
			if got := unpacked(Octahedral, element); distance(got, v) > 2.5/float32(signedMax(p.bits)) || got[3] != v[3] {
				t.Fatalf("%v: %v became %v", p, v, got)
			}
		}
		for axis := range 6 {
			var v [4]float32
			v[axis/2] = float32(1 - axis%2*2)
			PackOctahedral(element, v[0], v[1], v[2], 0, p.bits)
			if got := unpacked(Octahedral, element); got != v {
				t.Errorf("%v: axis %v became %v", p, v, got)
			}
		}
		for _, x := range []float64{0, math.NaN(), math.Inf(-1)} {
			PackOctahedral(element, float32(x), 0, 0, 0, p.bits)
			if got := unpacked(Octahedral, element); got != [4]float32{2: 1} {
				t.Errorf("%v: (%v, 0, 0) became %v", p, x, got)
			}
		}
	}
}

func TestQuaternionKeepsRotations(t *testing.T) {
	rng, element := seeded(2), make([]byte, 8)
	for _, bits := range []int{4, 12, 16} {
		for range 2000 {
			q := randomUnit(rng, 4)
			PackQuaternion(element, q, bits)
			got := unpacked(Quaternion, element)
			if min(distance(got, q), distance(got, [4]float32{-q[0], -q[1], -q[2], -q[3]})) > 2/float32(signedMax(bits)) {
				t.Fatalf("%d bits: %v became %v", bits, q, got)
			}
		}
	}
}

func TestExponential(t *testing.T) {
	for _, test := range []struct {
		value    float32
		exponent int
		want     float32
	}{
		{0.3, -2, 0.25},
		{-0.4, -2, -0.5},
		{1000, 4, 1008},
		{2047.9999, -12, 2048}, // rounds up to 2²³ steps, one too many
		{-100000.5, -12, -100000.5},
		{0x1p-110, -200, 0},
		{float32(math.NaN()), 0, 0},
		{float32(math.Inf(-1)), 0, -maxMantissa * 0x1p100},
	} {
		element := make([]byte, 4)
		PackExponential(element, test.value, test.exponent)
		Exponential.Apply(element, 4)
		if got := math.Float32frombits(binary.LittleEndian.Uint32(element)); got != test.want {
			t.Errorf("%v at exponent %d became %v, want %v", test.value, test.exponent, got, test.want)
		}
	}
}

func TestColorKeepsColours(t *testing.T) {
	rng := seeded(3)
	for _, p := range precisions {
		element := make([]byte, p.size)
		for range 2000 {
			rgba := [4]float32{rng.Float32(), rng.Float32(), rng.Float32(), rng.Float32()}
			PackColor(element, rgba, p.bits)
			if got := unpacked(Color, element); distance(got, rgba) > 1/float32(signedMax(p.bits)) {
				t.Fatalf("%v: %v became %v", p, rgba, got)
			}
		}
		for _, rgba := range [][4]float32{{1, 1, 1, 1}, {0, 0, 0, 0}} {
			PackColor(element, rgba, p.bits)
			if got := unpacked(Color, element); got != rgba {
				t.Errorf("%v: %v became %v", p, rgba, got)
			}
		}
	}
}

// Other decoders need not clamp, so a colour out of range could wrap round.
func TestEveryColorDecodesInRange(t *testing.T) {
	const bits, one = 5, 31
	element := make([]byte, 4)
	for i := range 1 << (3 * bits) {
		PackColor(element, [4]float32{float32(i&one) / one, float32(i>>bits&one) / one, float32(i>>(2*bits)) / one}, bits)
		y, co, cg, _ := load(element)
		if r, g, b := y+co-cg, y+cg, y-co-cg; min(r, g, b) < 0 || max(r, g, b) > one {
			t.Fatalf("colour %#x decodes as %d, %d, %d", i, r, g, b)
		}
	}
}

func TestNoFilterChangesNothing(t *testing.T) {
	for _, f := range []Filter{NoFilter, "NONE"} {
		s := frozen[2]
		s.Filter = f
		if !bytes.Equal(mustDecode(t, s), frozenVertices) {
			t.Errorf("filter %q changed the data", f)
		}
	}
}

func TestDirectionsUnpackAsWideOnesDo(t *testing.T) {
	for _, one := range []uint32{0, 1, 7, 31, 63, 100, 127, 128, 255} {
		got := make([]byte, 4<<16)
		for uv := range uint32(1 << 16) {
			binary.LittleEndian.PutUint32(got[4*uv:], uv|one<<16|uv<<24)
		}
		want := slices.Clone(got)
		for element := range slices.Chunk(want, 4) {
			unpackOctahedral(element)
		}
		if Octahedral.Apply(got, 4); !slices.Equal(got, want) {
			t.Errorf("they differ where %d stands for 1", one)
		}
	}
}
