//go:build !unix

package browser

import (
	"errors"
	"os"
	"os/exec"
)

func startGroup(*exec.Cmd) error { return errors.New("thorctl drives one only on Linux and macOS") }

func killGroup(*os.Process) {}
