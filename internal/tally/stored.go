package tally

import (
	"encoding/binary"
	"hash/crc32"

	"github.com/fxamacker/cbor/v2"
)

// Stored is a Tally in the form in which it is kept.
type Stored map[string]StoredWorkflow

// StoredWorkflow is the sums of one workflow's runs.
type StoredWorkflow struct {
	_        struct{} `cbor:",toarray"`
	Outcomes Outcomes
	Failures map[string]Group
	// Bins has the count, value and position of each bin of durations, as varints. A month's tallies have most of a
	// million bins, and as CBOR those took most of the time of a request.
	Bins []byte
}

// Encode gives a checksum and CBOR.
func (t Tally) Encode() []byte {
	stored := Stored{}
	for name, w := range t {
		var bins []byte
		for _, group := range w.Durations {
			for _, n := range []int64{int64(group.Count), group.Value, group.Position} {
				bins = binary.AppendVarint(bins, n)
			}
		}
		stored[name] = StoredWorkflow{Outcomes: w.Outcomes, Failures: w.Failures, Bins: bins}
	}
	data, _ := cbor.Marshal(stored) // Numbers, texts and bytes always encode.
	return append(binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(data)), data...)
}

// Decode reads what Encode gave, or gives nil if that is damaged.
func Decode(encoded []byte) (stored Stored) {
	if len(encoded) < crc32.Size {
		return nil
	}
	data := encoded[crc32.Size:]
	if binary.BigEndian.Uint32(encoded) != crc32.ChecksumIEEE(data) || cbor.Unmarshal(data, &stored) != nil {
		return nil
	}
	return stored
}

// Add adds the sums of other runs of a workflow.
func (t Tally) Add(workflow string, other *StoredWorkflow) {
	w := t.of(workflow)
	w.Outcomes.Add(other.Outcomes)
	for errorType, group := range other.Failures {
		w.Failures[errorType] = w.Failures[errorType].plus(group)
	}
	for bins := other.Bins; len(bins) > 0; {
		var numbers [3]int64
		for i := range numbers {
			n, size := binary.Varint(bins)
			if size <= 0 {
				return
			}
			numbers[i], bins = n, bins[size:]
		}
		w.Durations.add(Group{Count: int(numbers[0]), Value: numbers[1], Position: numbers[2]})
	}
}
