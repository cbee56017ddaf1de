package store

// checkpointBytes is how many bytes of pieces are staged for each checkpoint. It is well below the 16 MiB of log at
// which the writer takes one itself, while every step waits.
const checkpointBytes = 4 << 20

// checkpointAfter has whoever stages pieces also copy them from SQLite's log to its file, beside the writer.
func (s *Store) checkpointAfter(staged int) {
	total := s.stagedBytes.Add(int64(staged))
	if s.Shared() || total/checkpointBytes == (total-int64(staged))/checkpointBytes {
		return
	}
	// SQLite syncs the file only in a checkpoint during which nothing was committed. The second is short, and so is
	// likely to be one. What either leaves undone, or fails at, falls to the writer.
	for range 2 {
		_, _ = s.reader.Exec(`PRAGMA wal_checkpoint(PASSIVE)`)
	}
}
