//go:build !unix

package procgroup

import (
	"os"
	"os/exec"
)

func lead(*exec.Cmd) {}

func kill(leader *os.Process) error { return leader.Kill() }
