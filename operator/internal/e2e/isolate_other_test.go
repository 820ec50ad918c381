//go:build !linux

package e2e

import (
	"errors"
	"io"
)

func isolated(string, io.Writer) error { return errors.ErrUnsupported }
func probe() error                     { return errors.ErrUnsupported }
func enterCluster() error              { return errors.ErrUnsupported }
func spawnNode(string) (int, error)    { return 0, errors.ErrUnsupported }
func holdNode() error                  { return errors.ErrUnsupported }
