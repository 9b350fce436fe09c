package fly

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestLingerEndsAGraceAfterItsParent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		started := time.Now()
		lingering, cancel := Linger(cancelledAfter(t, time.Minute), time.Second)
		defer cancel()
		<-lingering.Done()
		equal(t, "time", time.Since(started), time.Minute+time.Second)
	})
}
