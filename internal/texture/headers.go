package texture

import (
	"bytes"
	"encoding/binary"
	"math"

	"golang.org/x/image/webp"
)

// jpegSize walks the segments up to the first scan, and looks for the end of the image after it.
func jpegSize(data []byte) (width, height int, err error) {
	const startOfScan, endOfImage = 0xda, "\xff\xd9"
	for rest := data[2:]; len(rest) >= 9; {
		marker := rest[1]
		switch {
		case rest[0] != 0xff || marker == 0xff || marker == 0: // decoders skip padding
			rest = rest[1:]
			continue
		case marker == startOfScan && bytes.LastIndex(rest, []byte(endOfImage)) > 0:
			return width, height, nil
		case marker == startOfScan:
			return width, height, ErrBroken
		case marker&0xf0 == 0xc0 && marker != 0xc4 && marker != 0xc8 && marker != 0xcc: // a frame
			width = max(width, int(binary.BigEndian.Uint16(rest[7:])))
			height = max(height, int(binary.BigEndian.Uint16(rest[5:])))
		}
		rest = rest[min(2+int(binary.BigEndian.Uint16(rest[2:])), len(rest)):]
	}
	return width, height, ErrBroken
}

func webpSize(data []byte) (width, height int, err error) {
	if uint64(binary.LittleEndian.Uint32(data[4:]))+8 > uint64(len(data)) {
		return 0, 0, ErrBroken
	}
	config, err := webp.DecodeConfig(bytes.NewReader(data))
	return config.Width, config.Height, err
}

func isAnimatedWebP(data []byte) bool {
	const animation = 2 // among the flags of the extended header
	return len(data) > 20 && string(data[12:16]) == "VP8X" && data[20]&animation != 0
}

// ktx2Size serves any payload, and checks that every level lies within the file.
func ktx2Size(data []byte) (width, height int, err error) {
	const levelIndex, levelEntry = 80, 24
	if len(data) < levelIndex {
		return 0, 0, ErrBroken
	}
	word := func(at int) int { return int(min(binary.LittleEndian.Uint32(data[at:]), math.MaxInt32)) }
	width, height = word(20), word(24)
	for level := range max(word(40), 1) {
		entry := data[min(levelIndex+level*levelEntry, len(data)):]
		if len(entry) < levelEntry {
			return width, height, ErrBroken
		}
		start, length := binary.LittleEndian.Uint64(entry), binary.LittleEndian.Uint64(entry[8:])
		if size := uint64(len(data)); start > size || length > size-start {
			return width, height, ErrBroken
		}
	}
	return width, height, nil
}
