package texture

import "image"

func decodeKTX2([]byte) (image.Image, error) { return nil, ErrUnsupported }
