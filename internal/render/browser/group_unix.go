//go:build unix

package browser

import (
	"os"
	"os/exec"
	"syscall"
)

// startGroup makes a process the first of a group, so that its children can be killed with it.
func startGroup(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return cmd.Start()
}

// killGroup must come before the process is waited for, while its number is still its own.
func killGroup(first *os.Process) { _ = syscall.Kill(-first.Pid, syscall.SIGKILL) }
