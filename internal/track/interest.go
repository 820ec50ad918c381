package track

import (
	"hash/maphash"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/selection"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// slot is the key under which interests are filed, so that an event finds its own without a scan. The term is an
// object's name or, after a slash, a property that a List selects by, such as a label.
type slot struct{ namespace, term string }

// slotID is a slot's hash, which takes a quarter of the memory. A collision would only cause spare passes.
type slotID uint64

var slotSeed = maphash.MakeSeed()

func (s slot) id() slotID { return slotID(maphash.Comparable(slotSeed, s)) }

const (
	everything = "/"
	// stateTerm has no events. It is for those who wait for a feed that has failed.
	stateTerm = "/state"
)

func labelTerm(key, value string) string { return "/label/" + key + "=" + value }
func hasLabelTerm(key string) string     { return "/label/" + key }
func fieldTerm(key, value string) string { return "/field/" + key + "=" + value }
func prefixTerm(prefix string) string    { return "/generated/" + prefix }

// interest says that a pass has read something in a slot, so changes there must wake its object.
type interest struct {
	prev, next *interest
	bucket     *bucket
	watcher    *Watcher
	filter     *filter
	pass       uint32
	// The watcher's lock guards these. An interest is idle once it is removed, or while a later one stands in for it.
	idle bool
	// seen is the version that the pass read, until the feed has come that far.
	seen string
}

// bucket is the interests of one slot. They are linked so that one of ten
// thousand leaves in constant time.
type bucket struct {
	index *index
	id    slotID
	head  *interest
	size  int32
	// ofList says that the slot is not an object's name.
	ofList bool
	// bodies are the object in each form, if the feed has only its metadata. They go with the last interest.
	bodies *[forms]client.Object
}

type index struct {
	mu      sync.Mutex
	buckets map[slotID]*bucket
	lists   int                           // how many buckets are ofList
	fields  map[string]client.IndexerFunc // for the field terms in use; replaced, never changed
	// stops end the buckets' polls.
	stops map[*bucket]func()
}

// add files i under s, and reports whether it is the first there.
func (x *index) add(s slot, i *interest) (first bool) {
	id := s.id()
	x.mu.Lock()
	defer x.mu.Unlock()
	b := x.buckets[id]
	if first = b == nil; first {
		if x.buckets == nil {
			x.buckets = map[slotID]*bucket{}
		}
		b = &bucket{index: x, id: id, ofList: strings.HasPrefix(s.term, everything)}
		if x.buckets[id] = b; b.ofList {
			x.lists++
		}
	}
	i.bucket, i.next = b, b.head
	if b.head != nil {
		b.head.prev = i
	}
	b.head = i
	b.size++
	return first
}

func (i *interest) remove() {
	i.idle = true
	b, x := i.bucket, i.bucket.index
	x.mu.Lock()
	defer x.mu.Unlock()
	if i.next != nil {
		i.next.prev = i.prev
	}
	if i.prev != nil {
		i.prev.next = i.next
	} else {
		b.head = i.next
	}
	i.prev, i.next = nil, nil
	if b.size--; b.size > 0 {
		return
	}
	if delete(x.buckets, b.id); b.ofList {
		x.lists--
	}
	if stop := x.stops[b]; stop != nil {
		stop()
		delete(x.stops, b)
	}
}

func (b *bucket) appendTo(all []*interest) []*interest {
	if b != nil {
		for i := b.head; i != nil; i = i.next {
			all = append(all, i)
		}
	}
	return all
}

// candidates returns the interests in the slots that an event touches.
func (x *index) candidates(e *Event) []*interest {
	namespace := e.After.GetNamespace()
	x.mu.Lock()
	found := x.buckets[slot{namespace, e.After.GetName()}.id()].appendTo(nil)
	lists, indexers := x.lists, x.fields
	x.mu.Unlock()
	if lists == 0 {
		return found
	}

	terms := appendTerms([]string{everything}, e.After, indexers)
	if e.Before != nil {
		terms = appendTerms(terms, e.Before, indexers)
	}
	slices.Sort(terms)
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, term := range slices.Compact(terms) {
		found = x.buckets[slot{"", term}.id()].appendTo(found)
		if namespace != "" {
			found = x.buckets[slot{namespace, term}.id()].appendTo(found)
		}
	}
	return found
}

func appendTerms(terms []string, obj client.Object, indexers map[string]client.IndexerFunc) []string {
	for key, value := range obj.GetLabels() {
		terms = append(terms, labelTerm(key, value), hasLabelTerm(key))
	}
	for field, values := range indexers {
		for _, value := range values(obj) {
			terms = append(terms, fieldTerm(field, value))
		}
	}
	if prefix := obj.GetGenerateName(); prefix != "" {
		terms = append(terms, prefixTerm(prefix))
	}
	return terms
}

// termsFor returns terms of which every object that passes the filter has one.
// Any of a selector's requirements would do. It takes the one with the fewest interests, so that lists by
// app=db,instance=N are not all filed under app=db.
func (x *index) termsFor(namespace string, f *filter) []string {
	x.mu.Lock()
	defer x.mu.Unlock()
	var choices [][]string
	for _, r := range f.fields {
		if r.values == nil {
			continue
		}
		if x.fields[r.Field] == nil {
			grown := map[string]client.IndexerFunc{r.Field: r.values}
			maps.Copy(grown, x.fields)
			x.fields = grown
		}
		choices = append(choices, []string{fieldTerm(r.Field, r.Value)})
	}
	requirements, _ := f.labels.Requirements()
	for _, r := range requirements {
		var terms []string
		switch r.Operator() {
		case selection.Equals, selection.DoubleEquals, selection.In:
			for _, value := range r.ValuesUnsorted() {
				terms = append(terms, labelTerm(r.Key(), value))
			}
		case selection.Exists:
			terms = append(terms, hasLabelTerm(r.Key()))
		default: // it also selects objects that lack the label
			continue
		}
		choices = append(choices, terms)
	}
	if len(choices) == 0 {
		return []string{everything}
	}
	crowd := func(terms []string) (n int) {
		for _, term := range terms {
			if b := x.buckets[slot{namespace, term}.id()]; b != nil {
				n += int(b.size)
			}
		}
		return n
	}
	return slices.MinFunc(choices, func(a, b []string) int { return crowd(a) - crowd(b) })
}

func (x *index) empty() bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	return len(x.buckets) == 0
}

// all returns the interests that there are at the moment when it calls at.
func (x *index) all(at func()) (all []*interest) {
	x.mu.Lock()
	defer x.mu.Unlock()
	at()
	for _, b := range x.buckets {
		all = b.appendTo(all)
	}
	return all
}

func wakeAll(interests []*interest) {
	for _, i := range interests {
		i.watcher.wake(Dependency)
	}
}
