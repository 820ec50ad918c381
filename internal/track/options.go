package track

import "sigs.k8s.io/controller-runtime/pkg/client"

// Options travels among a call's controller-runtime options, and means nothing to other clients.
type Options struct {
	Untracked bool
	Live      bool
	// Input marks a Get, such as Need's, of an object that must exist. Even a step looks for that outside the cache's selectors,
	// and so does a List that is marked so.
	Input bool
	// Lagging lets a List miss the watcher's latest writes.
	Lagging bool
	WakeIf  func(before, after client.Object) bool
}

// OptionsIn gathers the Options among those of a call.
func OptionsIn[O any](opts []O) Options {
	var all Options
	for _, opt := range opts {
		if o, ok := any(opt).(Options); ok {
			all.Untracked = all.Untracked || o.Untracked
			all.Live = all.Live || o.Live
			all.Input = all.Input || o.Input
			all.Lagging = all.Lagging || o.Lagging
			if o.WakeIf != nil {
				all.WakeIf = o.WakeIf
			}
		}
	}
	return all
}

// ApplyToGet implements client.GetOption.
func (Options) ApplyToGet(*client.GetOptions) {}

// ApplyToList implements client.ListOption.
func (Options) ApplyToList(*client.ListOptions) {}

// ApplyToCreate implements client.CreateOption.
func (Options) ApplyToCreate(*client.CreateOptions) {}

// ApplyToUpdate implements client.UpdateOption.
func (Options) ApplyToUpdate(*client.UpdateOptions) {}

// ApplyToPatch implements client.PatchOption.
func (Options) ApplyToPatch(*client.PatchOptions) {}

// ApplyToApply implements client.ApplyOption.
func (Options) ApplyToApply(*client.ApplyOptions) {}

// ApplyToDelete implements client.DeleteOption.
func (Options) ApplyToDelete(*client.DeleteOptions) {}

// ApplyToSubResourceUpdate implements client.SubResourceUpdateOption.
func (Options) ApplyToSubResourceUpdate(*client.SubResourceUpdateOptions) {}

// ApplyToSubResourcePatch implements client.SubResourcePatchOption.
func (Options) ApplyToSubResourcePatch(*client.SubResourcePatchOptions) {}
