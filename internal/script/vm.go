package script

import (
	"sync/atomic"

	"github.com/satay-go/satay/internal/script/quickjs"
)

type (
	value  = quickjs.Value
	object = quickjs.Object
)

// vm is a script's VM, with what its worker and the watchdog keep about it.
type vm struct {
	*quickjs.VM
	script    *Script
	worker    *worker     // that is running it
	mustYield atomic.Bool // set by the watchdog
}

// adopt makes v the script's VM.
func (r *Script) adopt(v *quickjs.VM) {
	r.vm, r.outstanding = &vm{VM: v, script: r}, map[int]*outstanding{}
	v.Host = r.vm
}
