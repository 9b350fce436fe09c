package main

import (
	"fmt"
	"os"
	"runtime/debug"
	"strconv"
	"strings"
	"time"
)

const watchInterval = 10 * time.Millisecond

// forgetOwnPeak resets this process's peak memory. Linux counts that peak as a child's too,
// so one row's emulator would show in the figures of all later rows.
func forgetOwnPeak() {
	debug.FreeOSMemory()
	_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0) // If it fails, a figure can only be too high.
}

// watchProviders follows the provider processes that a CLI starts. The function that it returns stops that, and gives
// the largest peak in MB. The kernel keeps each peak, so only growth in the last interval of a process can be missed.
func watchProviders(cli int) (stop func() int64) {
	done, result := make(chan struct{}), make(chan int64)
	go func() {
		ticker := time.NewTicker(watchInterval)
		defer ticker.Stop()
		strangers := map[int]bool{}
		var peakKB int64
		for {
			select {
			case <-done:
				result <- peakKB >> 10
				return
			case <-ticker.C:
				peakKB = max(peakKB, providerPeakKB(cli, strangers))
			}
		}
	}()
	return func() int64 {
		close(done)
		return <-result
	}
}

// providerPeakKB adds the processes that are not the CLI's children to strangers, and does not read them again.
func providerPeakKB(cli int, strangers map[int]bool) (peakKB int64) {
	entries, _ := os.ReadDir("/proc") // Without it the peak is 0, and the caller takes the CLI's.
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || strangers[pid] {
			continue
		}
		status := readStatus(pid)
		if status["PPid"] != strconv.Itoa(cli) {
			strangers[pid] = true
			continue
		}
		// Until a child has started its program, it has the CLI's name and memory. The kernel cuts a name at 15 bytes.
		if status["Name"] != "terraform-provi" {
			continue
		}
		kilobytes, _ := strconv.ParseInt(strings.TrimSuffix(status["VmHWM"], " kB"), 10, 64) // A process that has ended has none.
		peakKB = max(peakKB, kilobytes)
	}
	return peakKB
}

// readStatus returns no fields for a process that is gone.
func readStatus(pid int) map[string]string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	fields := map[string]string{}
	for line := range strings.Lines(string(text)) {
		name, value, _ := strings.Cut(line, ":")
		fields[name] = strings.TrimSpace(value)
	}
	return fields
}
