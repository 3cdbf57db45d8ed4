//go:build unix

package blend

import (
	"os/exec"
	"syscall"
)

// cancelWithChildren ends the whole process group, since "blender" is often a
// shell script that starts the real one.
func cancelWithChildren(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
