package script

import (
	"container/list"
	"sync"
	"sync/atomic"
	"time"
	"weak"
)

const (
	imageCacheBytes = 64 << 20        // bounds the memory of a sandbox's code images
	imageLife       = 5 * time.Minute // how long an image may go unused, at least, before it is dropped
)

// An image costs about as much to build as three starts without one. These say how many such starts come before a
// build: at first, after the image was evicted for lack of room, and after a build that failed.
const (
	startsBeforeImage   = 4
	startsAfterEviction = 64
	startsAfterFailure  = 1024
)

// imageSlot stands for a module's image under one engine version.
type imageSlot struct {
	mu     sync.Mutex // held while the image is built
	starts int        // without an image; one is built when this reaches startsBeforeImage
	// expired says that the image was dropped for want of use, and not of room, so that another may be built soon.
	expired atomic.Bool
}

// imageOf gives the module's image, which it builds if that is due, or nil. Other starts wait for a build: that is
// quicker than if each ran the top-level code meanwhile.
func (s *Sandbox) imageOf(m *module, engineVersion int) *codeImage {
	preludeOf(engineVersion) // It faults on a version that this node lacks.
	slot := &m.images[engineVersion]
	slot.mu.Lock()
	defer slot.mu.Unlock()
	key := weak.Make(slot)
	if img := s.images.get(key); img != nil {
		return img
	}
	if slot.expired.Swap(false) {
		slot.starts = 0
	}
	if slot.starts++; slot.starts != startsBeforeImage {
		return nil
	}
	slot.starts = startsBeforeImage - startsAfterFailure
	img := s.buildCodeImage(m, engineVersion)
	if img != nil {
		s.images.add(key, img)
		slot.starts = startsBeforeImage - startsAfterEviction
	}
	return img
}

// imageKey is weak, so that the cache does not keep a program alive.
type imageKey = weak.Pointer[imageSlot]

// imageCache keeps the images that were used last.
type imageCache struct {
	budget int

	mu      sync.Mutex
	entries map[imageKey]*list.Element
	recent  list.List // of *cachedImage, the last used first
	bytes   int
	sweep   *time.Timer // nil while it is not armed
}

type cachedImage struct {
	key   imageKey
	image *codeImage
	bytes int
	used  bool // since the last sweep
}

func (c *imageCache) get(key imageKey) *codeImage {
	c.mu.Lock()
	defer c.mu.Unlock()
	element := c.entries[key]
	if element == nil {
		return nil
	}
	c.recent.MoveToFront(element)
	cached := element.Value.(*cachedImage)
	cached.used = true
	return cached.image
}

func (c *imageCache) add(key imageKey, img *codeImage) {
	added := &cachedImage{key: key, image: img, bytes: img.Size(), used: true}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil {
		c.entries = map[imageKey]*list.Element{}
	}
	if c.entries[key] != nil {
		return
	}
	c.entries[key] = c.recent.PushFront(added)
	for c.bytes += added.bytes; c.bytes > c.budget; {
		c.remove(c.recent.Back())
	}
	if c.sweep == nil {
		c.sweep = time.AfterFunc(imageLife, c.dropUnused)
	}
}

func (c *imageCache) remove(element *list.Element) {
	cached := c.recent.Remove(element).(*cachedImage)
	delete(c.entries, cached.key)
	c.bytes -= cached.bytes
	cached.image.heaps.Close()
}

func (c *imageCache) dropUnused() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, element := range c.entries {
		if cached := element.Value.(*cachedImage); cached.used {
			cached.used = false
			continue
		}
		c.remove(element)
		if slot := key.Value(); slot != nil {
			slot.expired.Store(true)
		}
	}
	if len(c.entries) == 0 {
		c.sweep = nil
		return
	}
	c.sweep.Reset(imageLife)
}

func (c *imageCache) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.budget = 0; c.recent.Len() > 0; {
		c.remove(c.recent.Back())
	}
	if c.sweep != nil {
		c.sweep.Stop()
	}
}
