//go:build !unix

package main

import "os"

// peakMB is not reported for a process that has ended.
func peakMB(*os.ProcessState) int64 { return 0 }
