package belay

import "github.com/belay-k8s/belay/internal/status"

// Annotations by which a person steers an object.
const (
	// AnnotationPaused, set to "true", halts the object, its cleanup included.
	AnnotationPaused = status.AnnotationPaused
	// AnnotationRetry runs the object at once whenever its value changes.
	AnnotationRetry = status.AnnotationRetry
	// AnnotationAbandon names steps, separated by commas, to give up if they fail once more.
	AnnotationAbandon = status.AnnotationAbandon
)

// The conditions that Belay writes. All but Ready are absent unless they apply.
const (
	// ConditionReady is True when the last pass returned nil. Otherwise it has the cause.
	ConditionReady = status.Ready
	// ConditionReconciling is True while the object is Waiting or Retrying, which is its reason.
	ConditionReconciling = status.Reconciling
	// ConditionStalled is True after a [Stall], and past a deadline.
	ConditionStalled = status.Stalled
	// ConditionProgress stores the steps, the clocks of waits, and which conditions were reported.
	ConditionProgress = status.Progress
	// ConditionPaused is True while the object is paused.
	ConditionPaused = status.Paused
	// ConditionAbandoned is True once a step was given up, and has its last error.
	ConditionAbandoned = status.Abandoned
	// ConditionWatching is False while a missing permission or CRD prevents a watch.
	ConditionWatching = status.Watching
)
