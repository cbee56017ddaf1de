package script

import (
	"encoding/binary"
	"hash/fnv"
	"math/rand/v2"

	"github.com/google/uuid"

	"github.com/satay-go/satay/internal/script/quickjs"
)

// streamBytes is roughly what a map item's own random numbers hold outside the VM.
const streamBytes = 100

// clockAndRandom is the clock and the random numbers of workflow code.
type clockAndRandom struct {
	random rand.PCG
	// items has a stream for each map item that has drawn, so that what it gets does not depend on the order in which
	// the items ran. A retry changes that order.
	items                 map[string]*rand.PCG
	readClock, drewRandom bool
}

func (c *clockAndRandom) reseed(seed uint64) {
	c.random.Seed(seed, seed^0x9e3779b97f4a7c15)
	c.items = nil
}

// UsedClockOrRandom reports whether the code has read the clock, and whether it has drawn a random number.
func (r *Script) UsedClockOrRandom() (readClock, drewRandom bool) {
	return r.clockAndRandom.readClock, r.clockAndRandom.drewRandom
}

func (r *Script) draw() uint64 {
	c, item := &r.clockAndRandom, r.items.current
	if c.drewRandom = true; item == "" || r.env.EngineVersion == 1 {
		return c.random.Uint64()
	}
	if c.items == nil {
		c.items = map[string]*rand.PCG{}
	}
	if c.items[item] == nil {
		name := fnv.New64a()
		name.Write([]byte(item))
		c.items[item] = rand.NewPCG(r.env.Seed, name.Sum64())
	}
	return c.items[item].Uint64()
}

func (r *Script) hostNow([]value) value {
	r.clockAndRandom.readClock = true
	return quickjs.Number(float64(r.env.Now.UnixMilli()))
}

func (r *Script) hostRandom([]value) value { return quickjs.Number(float64(r.draw()>>11) / (1 << 53)) }

func (r *Script) hostUUID([]value) value {
	var id uuid.UUID
	binary.BigEndian.PutUint64(id[:8], r.draw())
	binary.BigEndian.PutUint64(id[8:], r.draw())
	id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80 // version 4, variant 1
	return r.vm.NewString(id.String())
}
