//go:build unix

package main

import (
	"os"
	"runtime"
	"syscall"
)

func peakMB(process *os.ProcessState) int64 {
	usage, ok := process.SysUsage().(*syscall.Rusage)
	if !ok {
		return 0
	}
	if runtime.GOOS == "darwin" {
		return int64(usage.Maxrss) >> 20 //nolint:unconvert // It is 32 bits on some systems.
	}
	return int64(usage.Maxrss) >> 10 //nolint:unconvert // As above.
}
