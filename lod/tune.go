package lod

import (
	"os"
	"strconv"
)

func tune(name string, value float32) float32 {
	if v, err := strconv.ParseFloat(os.Getenv("T_"+name), 32); err == nil {
		return float32(v)
	}
	return value
}

var verbose = tune("V", 0)
