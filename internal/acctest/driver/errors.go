package driver

import (
	"errors"
	"fmt"
)

var (
	// ErrProtocol means that the provider broke one of Terraform's rules. No test should accept it.
	ErrProtocol = errors.New("the provider broke the protocol")
	// ErrUnsupported means that a configuration or schema uses a feature of Terraform that the driver lacks.
	ErrUnsupported = errors.New("not supported by the in-process driver")
)

func unsupported(feature string) error {
	return fmt.Errorf("%w: %s; use a real CLI for this test", ErrUnsupported, feature)
}
