package journal

import (
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"strings"
)

// Kind tells apart the things that a workflow can await.
type Kind string

// The kinds of awaited thing.
const (
	KindCall  Kind = "call"
	KindChild Kind = "child"
	KindTimer Kind = "timer"
	KindWait  Kind = "wait"
	KindSend  Kind = "send"
	// KindEmit is only that of a twin. Nothing awaits an emitted value.
	KindEmit Kind = "emit"
)

// Identity names a call, child, timer or wait within its run, the same on every replay.
type Identity struct {
	Kind Kind `json:"kind"`
	// Name is the task, the child's workflow, the awaited event types joined by commas, or the type that is sent. A
	// timer has none.
	Name    string `json:"name"`
	Ordinal int    `json:"ordinal,omitempty"`
	// Key, when not empty, stands in for Ordinal. Only calls and children have one.
	Key string `json:"key,omitempty"`
}

func newIdentity(kind Kind, name string, ordinal *int, key string) Identity {
	id := Identity{Kind: kind, Name: name, Key: key}
	if ordinal != nil {
		id.Ordinal = *ordinal
	}
	return id
}

// OrdinalOrNil gives the ordinal as events have it: only where there is no key.
func (id Identity) OrdinalOrNil() *int {
	if id.Key != "" {
		return nil
	}
	return new(id.Ordinal)
}

// maxWaitName keeps the identity of a wait for many types short enough for a database's index.
const maxWaitName = 512

// String gives "task:0" or "task:key:K" for a call. Other kinds start with "@", which no task name can:
// "@child:name:0", "@timer:0", "@wait:type:0", "@send:type:0".
func (id Identity) String() string {
	switch id.Kind {
	case KindCall:
		return id.Name + ":" + id.position()
	case KindTimer:
		return "@timer:" + id.position()
	case KindWait:
		if len(id.Name) > maxWaitName {
			id.Name = Digest(id.Name)
		}
		fallthrough
	default:
		return "@" + string(id.Kind) + ":" + id.Name + ":" + id.position()
	}
}

func (id Identity) position() string {
	if id.Key != "" {
		return "key:" + id.Key
	}
	return strconv.Itoa(id.Ordinal)
}

// CallKey is the idempotency key of a call in a run.
func (id Identity) CallKey(runID string) string {
	return Digest(runID, id.Name, id.position())
}

// Digest is the hex SHA-256 of parts joined by NUL bytes.
func Digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:])
}
