//go:build !linux

package main

func forgetOwnPeak() {}

// watchProviders gives 0, because these systems have no /proc to tell a provider's memory from its CLI's.
func watchProviders(int) (stop func() int64) { return func() int64 { return 0 } }
