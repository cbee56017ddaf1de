package views

import (
	"fmt"
	"hash/crc32"
)

// Place is where a page of a comparison begins. It has the lengths that the journals had at the first page, since a
// live run gains rows in the middle too.
type Place struct {
	lengthA, lengthB, row uint
	// check tells these two runs from others, and from later ones that have their ids.
	check uint32
}

const cursorFormat = "%x-%x-%x-%x"

// Cursor names the place that is so many rows further on.
func (p Place) Cursor(rows int) string {
	return fmt.Sprintf(cursorFormat, p.lengthA, p.lengthB, p.row+uint(rows), p.check)
}

// CompareFrom gives the rows of Compare from a cursor on, or all of them for "". It is false if no comparison of these
// runs gave that cursor.
func CompareFrom(a, b Side, cursor string) (rows []Row, at Place, ok bool) {
	at = Place{lengthA: uint(len(a.Events)), lengthB: uint(len(b.Events))}
	if cursor != "" {
		_, err := fmt.Sscanf(cursor, cursorFormat, &at.lengthA, &at.lengthB, &at.row, &at.check)
		if err != nil || at.Cursor(0) != cursor || !a.cutTo(at.lengthA) || !b.cutTo(at.lengthB) {
			return nil, at, false
		}
	}
	check := crc32.ChecksumIEEE([]byte(a.mark() + b.mark()))
	if rows = Compare(a, b); cursor != "" && (at.check != check || at.row >= uint(len(rows))) {
		return nil, at, false
	}
	at.check = check
	return rows[at.row:], at, true
}

// cutTo leaves only the first events, and reports whether there are that many.
func (s *Side) cutTo(length uint) bool {
	if length == 0 || length > uint(len(s.Events)) {
		return false
	}
	s.Events = s.Events[:length]
	return true
}

func (s *Side) mark() string {
	return fmt.Sprintln(s.RunID, s.Events[0].Time.UnixMicro(), s.Events[len(s.Events)-1].Time.UnixMicro())
}
