package logs

import (
	"net/netip"
	"regexp"
	"strings"
)

// minValueLength is the length from which a variable of any name is masked. Shorter values are mostly ports, counts and words that the log needs.
const minValueLength = 8

var (
	secretName = regexp.MustCompile(`(?i)key|secret|token|pass|pwd?$|credential|auth|dsn`)
	commonWord = regexp.MustCompile(`(?i)^(?:production|development|localhost(?::\d+)?|disabled|critical|postgres(?:ql)?|\w+\.UTF-8)$`)
)

// mayBeSensitive reports whether the value of a variable must be masked. Terraform does not tell a provider which values are sensitive.
func mayBeSensitive(name, value string) bool {
	if secretName.MatchString(name) {
		return true
	}
	return len(value) >= minValueLength && !strings.HasPrefix(name, "FLY_") && !commonWord.MatchString(value) && !isLocalAddress(value)
}

// isLocalAddress reports whether a value is a loopback or wildcard address, with or without a port.
func isLocalAddress(value string) bool {
	address, _ := netip.ParseAddr(value)
	if withPort, err := netip.ParseAddrPort(value); err == nil {
		address = withPort.Addr()
	}
	return address.IsLoopback() || address.IsUnspecified()
}
