package emulator

import (
	"crypto/sha256"
	"encoding/hex"
	"math/rand/v2"
	"strings"
	"time"
)

const (
	hexDigits    = "0123456789abcdef"
	idCharacters = "0123456789abcdefghijklmnopqrstuvwxyz"
	ulidDigits   = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
)

func randomText(alphabet string, length int) string {
	text := make([]byte, length)
	for i := range text {
		text[i] = alphabet[rand.IntN(len(alphabet))] //nolint:gosec // Emulated IDs and tokens protect nothing.
	}
	return string(text)
}

// newID returns an opaque ID such as vol_4m2kq0x81zj7c3pd.
func newID(prefix string) string { return prefix + randomText(idCharacters, 16) }

func newULID(now time.Time) string {
	var stamp [10]byte
	for i, ms := len(stamp)-1, now.UnixMilli(); i >= 0; i, ms = i-1, ms>>5 {
		stamp[i] = ulidDigits[ms&31]
	}
	return string(stamp[:]) + randomText(ulidDigits, 16)
}

func hashOf(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:])
}

const (
	lowercase = "abcdefghijklmnopqrstuvwxyz"
	letters   = lowercase + "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	digits    = "0123456789"
)

// madeOf reports whether text is not empty and has only the given characters.
func madeOf(text, characters string) bool {
	return text != "" && strings.Trim(text, characters) == ""
}
