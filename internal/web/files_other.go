//go:build !unix

package web

import "math"

func openFiles() uint64 { return math.MaxUint64 }
