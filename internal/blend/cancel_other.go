//go:build !unix

package blend

import "os/exec"

func cancelWithChildren(*exec.Cmd) {}
