//go:build !unix

package main

import "os"

// peakMB returns 0, because these systems do not report the peak memory of a process that has ended.
func peakMB(*os.ProcessState) int64 { return 0 }
