package script

import (
	"slices"
	"sync"
)

// slots is a semaphore that is fair to workflows. Those that wait are served in rotation, each first come first served,
// and none may hold more than its share.
type slots struct {
	total int
	share func(*module) int

	mu       sync.Mutex
	used     int
	held     map[*module]int
	waiting  map[*module][]chan struct{}
	rotation []*module // the keys of waiting, the next to be served first
}

func newSlots(total int, share func(*module) int) *slots {
	return &slots{
		total: total, share: share, held: map[*module]int{}, waiting: map[*module][]chan struct{}{},
	}
}

func fixedShare(n int) func(*module) int { return func(*module) int { return n } }

func (s *slots) take(code *module) {
	s.mu.Lock()
	if s.claim(code) {
		s.mu.Unlock()
		return
	}
	granted := make(chan struct{})
	if len(s.waiting[code]) == 0 {
		s.rotation = append(s.rotation, code)
	}
	s.waiting[code] = append(s.waiting[code], granted)
	s.mu.Unlock()
	<-granted
}

func (s *slots) tryTake(code *module) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.claim(code)
}

// claim takes a slot if the workflow may have one now. The caller holds mu.
func (s *slots) claim(code *module) bool {
	if s.used == s.total || s.held[code] >= s.share(code) {
		return false
	}
	s.used++
	s.held[code]++
	return true
}

func (s *slots) give(code *module) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.used--
	if s.held[code]--; s.held[code] == 0 {
		delete(s.held, code)
	}
	for i := 0; i < len(s.rotation) && s.used < s.total; {
		next := s.rotation[i]
		if !s.claim(next) {
			i++
			continue
		}
		queue := s.waiting[next]
		close(queue[0])
		if s.rotation = slices.Delete(s.rotation, i, i+1); len(queue) == 1 {
			delete(s.waiting, next)
		} else {
			s.waiting[next], s.rotation = queue[1:], append(s.rotation, next)
		}
	}
}
