package journal

import "time"

// Twin is what a fork remembers of one call or child of its source. A retry also has one for each timer and wait.
// It is stored under the names in its tags.
type Twin struct {
	Number   int      `json:"-"` // from 1, in the order of scheduling
	Identity Identity `json:"identity"`
	Item     string   `json:"item,omitempty"`
	// Input is the Fingerprint of the stored input, with its Volatile parts blanked.
	Input string `json:"input"`
	// InputBlob is set if that input is a blob, so that a call with the very same one need not hold it in memory.
	InputBlob      *Ref     `json:"-" cbor:"input_blob,omitempty"`
	Volatile       Volatile `json:"volatile,omitempty"`
	IdempotencyKey string   `json:"idempotency_key,omitempty"`
	ChildRunID     string   `json:"child_run_id,omitempty"`
	// Bound says that it was unfinished at the cut, so that only the same identity may take this twin.
	Bound bool `json:"bound,omitempty"`
	// After is the identity whose outcome led to the call, or "" if that came before the cut.
	After string `json:"after,omitempty"`
	// SameCodeAndInput says that the fork has the source's code and input, so that it will get to that outcome too.
	SameCodeAndInput bool `json:"foreseen,omitempty"`
	// OwnItem says that its map item will come again, so that no other item may take this twin, however alike its call.
	OwnItem bool `json:"own_item,omitempty"`
	// Exact says that only a call with the same input may take this twin.
	Exact bool `json:"exact,omitempty"`
	// ResultOnly says that the key goes only with the result: the run that left this twin would not have sent it.
	ResultOnly bool `json:"result_only,omitempty"`
	// Unsent says that no request was ever made for the call.
	Unsent bool `json:"unsent,omitempty"`
	// Held says that it lost a race, and is to stay unfinished unless the code awaits it again.
	Held bool `json:"held,omitempty"`

	// Output is set if the outcome may be reused, and CompletedSeq then says when that came. It is a result, an event's
	// payload, the body that came with Error, or else null.
	Output       Value  `json:"-" cbor:"output,omitzero"`
	CompletedSeq int64  `json:"completed_seq,omitempty"`
	Error        *Error `json:"error,omitempty"`
	Status       int    `json:"status,omitempty"`
	EventType    string `json:"event_type,omitempty"`
	EventKey     string `json:"event_key,omitempty"`
	// ForAnyInput says that the outcome does not depend on what the retry undoes. Like one before the cut, it is then
	// reused for the same call whatever its input.
	ForAnyInput bool `json:"stands,omitempty"`

	// Timer is set for a timer, or a wait with a timeout, that keeps its time.
	Timer *TwinTimer `json:"timer,omitempty"`
}

// TwinTimer is how far a timer had got when its run stopped.
type TwinTimer struct {
	// Length is the seconds that the code asked for, and Left those that were still to go.
	Length float64 `json:"length"`
	Left   float64 `json:"left"`
	// Until is set in their place for a sleep until a date.
	Until time.Time `json:"until,omitzero"`
}

// Reusable reports whether the twin has an outcome to give.
func (t *Twin) Reusable() bool { return !t.Output.IsZero() }

// HasInput reports whether a stored input is the twin's, but for the clock and random numbers.
func (t *Twin) HasInput(input []byte) bool { return Fingerprint(t.Volatile.Blank(input)) == t.Input }
