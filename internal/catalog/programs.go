package catalog

import (
	"container/list"
	"context"
	"sync"

	"golang.org/x/sync/singleflight"

	"github.com/satay-go/satay/internal/journal"
	"github.com/satay-go/satay/internal/script"
)

const programCacheBytes = 16 << 20

// Program returns the compiled code of any version that was ever put, even if its workflow is deleted. A version that
// never was is a Refusal.
func (c *Catalog) Program(ctx context.Context, name, codeVersion string) (*script.Program, error) {
	key := version{name, codeVersion}
	if program := c.programs.get(key); program != nil {
		return program, nil
	}
	// After a restart every run in flight asks at once. They share one compilation, which no one of them may cancel.
	program, err, _ := c.programs.loading.Do(name+" "+codeVersion, func() (any, error) {
		if program := c.programs.get(key); program != nil {
			return program, nil
		}
		w, err := c.options.Store.WorkflowVersion(context.WithoutCancel(ctx), name, codeVersion)
		if err != nil {
			return nil, err
		}
		program, err := c.options.Sandbox.Parse(w.Source)
		if err != nil { // The source was accepted once, so this node lacks memory or has lower limits.
			return nil, journal.NodeFault(err)
		}
		c.programs.add(key, program, program.Size())
		return program, nil
	})
	if err != nil {
		return nil, err
	}
	return program.(*script.Program), nil
}

type version struct{ name, codeVersion string }

// programCache keeps the programs that were used last. Its zero value is empty.
type programCache struct {
	loading singleflight.Group

	mu      sync.Mutex
	entries map[version]*list.Element
	recent  list.List // of *cachedProgram, the last used first
	bytes   int
}

type cachedProgram struct {
	key     version
	program *script.Program
	bytes   int
}

func (p *programCache) get(key version) *script.Program {
	p.mu.Lock()
	defer p.mu.Unlock()
	element := p.entries[key]
	if element == nil {
		return nil
	}
	p.recent.MoveToFront(element)
	return element.Value.(*cachedProgram).program
}

func (p *programCache) add(key version, program *script.Program, bytes int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.entries == nil {
		p.entries = map[version]*list.Element{}
	}
	if p.entries[key] != nil {
		return
	}
	added := &cachedProgram{key: key, program: program, bytes: bytes}
	p.entries[key] = p.recent.PushFront(added)
	p.bytes += added.bytes
	for p.bytes > programCacheBytes && len(p.entries) > 1 {
		oldest := p.recent.Remove(p.recent.Back()).(*cachedProgram)
		delete(p.entries, oldest.key)
		p.bytes -= oldest.bytes
	}
}
