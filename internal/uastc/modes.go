package uastc

// channels says which values a mode stores for an endpoint.
type channels uint8

const (
	rgb channels = iota
	rgba
	greyAlpha
)

const alpha = 3 // the channel's index

var storedChannels = [...][]uint8{rgb: {0, 1, 2}, rgba: {0, 1, 2, alpha}, greyAlpha: {0, alpha}}

// A mode is one way to spend a block's 128 bits.
type mode struct {
	code, codeBits uint8 // the prefix that announces it
	channels       channels
	ends           *endScale
	weights        *weightScale
	subsets        int
	patterns       []pattern
	dualPlane      bool // one channel has weights of its own
	fewHints       bool // there is no room for the ETC1 bias or the second BC1 hint
}

var modes = [...]mode{
	0:  {0x01, 4, rgb, ends192, weights16, 1, undivided, false, false},
	1:  {0x35, 6, rgb, ends256, weights4, 1, undivided, false, false},
	2:  {0x1d, 5, rgb, ends16, weights8, 2, twoSubsets, false, false},
	3:  {0x03, 5, rgb, ends12, weights4, 3, threeSubsets, false, false},
	4:  {0x13, 5, rgb, ends40, weights4, 2, twoSubsets, false, false},
	5:  {0x0b, 5, rgb, ends256, weights8, 1, undivided, false, false},
	6:  {0x1b, 5, rgb, ends160, weights4, 1, undivided, true, false},
	7:  {0x07, 5, rgb, ends40, weights4, 2, twoOfThreeSubsets, false, false},
	8:  {code: 0x17, codeBits: 5},
	9:  {0x0f, 5, rgba, ends16, weights4, 2, twoSubsets, false, false},
	10: {0x02, 3, rgba, ends48, weights16, 1, undivided, false, true},
	11: {0x00, 2, rgba, ends48, weights4, 1, undivided, true, true},
	12: {0x06, 3, rgba, ends192, weights8, 1, undivided, false, true},
	13: {0x1f, 5, rgba, ends256, weights2, 1, undivided, true, false},
	14: {0x0d, 5, rgba, ends256, weights4, 1, undivided, false, false},
	15: {0x05, 7, greyAlpha, ends256, weights16, 1, undivided, false, false},
	16: {0x15, 6, greyAlpha, ends256, weights4, 2, twoSubsets, false, false},
	17: {0x25, 6, greyAlpha, ends256, weights4, 1, undivided, true, false},
	18: {0x09, 4, rgb, ends32, weights32, 1, undivided, false, false},
}

// solidMode holds one colour and has a layout of its own.
var solidMode = &modes[8]

// modeOf returns the mode of a block that starts with this byte, or nil for the reserved one.
func modeOf(first byte) *mode {
	for i := range modes {
		if m := &modes[i]; first&(1<<m.codeBits-1) == m.code {
			return m
		}
	}
	return nil
}

func (m *mode) planes() int {
	if m.dualPlane {
		return 2
	}
	return 1
}
