package notfoundcheck

import (
	"context"
	"errors"
	"fmt"
)

type cloud interface {
	DeleteBucket(context.Context) error
	GetBucket(context.Context) error
	IsNotFound(error) bool
}

var errNotFound = errors.New("not found")

func isNotFoundError(err error) bool { return errors.Is(err, errNotFound) }

func invertedForAService(ctx context.Context, c cloud) error {
	if err := c.DeleteBucket(ctx); err != nil && isNotFoundError(err) { // want "already gone"
		return err
	}
	if err := c.DeleteBucket(ctx); c.IsNotFound(err) { // want "already gone"
		return fmt.Errorf("deleting: %w", err)
	}
	if err := c.DeleteBucket(ctx); errors.Is(err, errNotFound) { // want "already gone"
		return err
	}
	return nil
}

func blamesSuccess(ctx context.Context, c cloud) error {
	if err := c.GetBucket(ctx); ctx != nil && !isNotFoundError(err) { // want "also true when the error is nil"
		return fmt.Errorf("reading: %w", err)
	}
	return nil
}

func rightForAService(ctx context.Context, c cloud) error {
	if err := c.GetBucket(ctx); isNotFoundError(err) {
		return err
	}
	if err := c.DeleteBucket(ctx); err != nil && !c.IsNotFound(err) {
		return fmt.Errorf("deleting: %w", err)
	}
	return nil
}
