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

// An image costs about as much to build as three starts without one. These say at which such start it is built, so
// that code which is seldom run, does not stay in the cache, or can have no image, loses little by the attempts.
const (
	startsBeforeImage   = 4
	startsAfterEviction = 64
	startsAfterFailure  = 1024
)

// imageSlot stands for a module's image under one engine version.
type imageSlot struct {
	starts atomic.Int64 // without an image; one is built when this reaches startsBeforeImage
}

// imageOf gives the module's image, which it builds if that is due, or nil. Other starts do not wait for a build.
func (s *Sandbox) imageOf(m *module, engineVersion int) *codeImage {
	preludeOf(engineVersion) // It faults on a version that this node lacks.
	slot := &m.images[engineVersion]
	key := weak.Make(slot)
	if img := s.images.get(key); img != nil || slot.starts.Add(1) != startsBeforeImage {
		return img
	}
	img := s.buildCodeImage(m, engineVersion)
	if img == nil {
		slot.starts.Store(startsBeforeImage - startsAfterFailure)
		return nil
	}
	s.images.add(key, img)
	slot.starts.Store(startsBeforeImage - startsAfterEviction)
	return img
}

// imageKey is weak, so that the cache does not keep a program alive.
type imageKey = weak.Pointer[imageSlot]

// imageCache keeps the images that were used last. A script needs its image only while it starts.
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
	added := &cachedImage{key: key, image: img, bytes: img.size(), used: true}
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
			slot.starts.Store(0) // It was not short of room, so it need not wait long for another.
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
	c.budget, c.bytes, c.entries = 0, 0, nil
	c.recent.Init()
	if c.sweep != nil {
		c.sweep.Stop()
	}
}
