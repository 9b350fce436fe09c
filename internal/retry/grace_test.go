package retry

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestWithGraceEndsAGracePeriodAfterItsParent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		started := time.Now()
		parent, cancelParent := context.WithCancel(t.Context())
		time.AfterFunc(time.Minute, cancelParent)
		extended, cancel := WithGrace(parent, time.Second)
		defer cancel()
		<-extended.Done()
		if took := time.Since(started); took != time.Minute+time.Second {
			t.Errorf("it ended after %s", took)
		}
	})
}
