package track

import (
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/belay-k8s/belay/internal/outcome"
)

// The reasons, beside a denial's, for which a kind is not watched.
const (
	reasonUndecodable  = "Undecodable"
	reasonWatchStopped = "WatchStopped"
)

// Denied reports whether err is for want of a permission or a CRD, which takes a person to supply.
func Denied(err error) bool { return apierrors.IsForbidden(err) || meta.IsNoMatchError(err) }

// Blocked reports whether a watch failed for a cause that its objects should show, and not by a passing error.
func Blocked(err error) bool { return Denied(err) || errors.As(err, new(*outcome.Part)) }

func hasReason(err error, reason string) bool {
	var part *outcome.Part
	return errors.As(err, &part) && part.Reason == reason
}

// awaitAccess turns a missing permission or CRD into a wait: a poll will notice when it comes.
func awaitAccess(err error) error {
	if !Denied(err) {
		return err
	}
	return outcome.New(outcome.Wait, outcome.Of(err).Worst().Reason, "%w", err)
}

type missingKindError struct{ gvk schema.GroupVersionKind }

func missingKind(gvk schema.GroupVersionKind) error { return missingKindError{gvk} }

func (e missingKindError) Unwrap() error {
	return &meta.NoKindMatchError{GroupKind: e.gvk.GroupKind(), SearchedVersions: []string{e.gvk.Version}}
}

func (e missingKindError) Error() string {
	return fmt.Sprintf("the cluster has no kind %s in %s: install its CRD", e.gvk.Kind, e.gvk.GroupVersion())
}

// listError explains the error of a list or a watch. A 404 means that the mapper remembers a version that is no longer served.
func (k kind) listError(err error) error {
	if apierrors.IsNotFound(err) {
		return missingKind(k.gvk)
	}
	return err
}

// getError keeps the 404 for a version from passing for the absence of an object.
func (k kind) getError(err error) error {
	if apierrors.IsUnexpectedServerError(err) {
		return k.listError(err)
	}
	return err
}
