package pgtest

import "path/filepath"

// Files is the cluster's data directory, whose folder "base" has the tables.
func (c *Cluster) Files() string { return filepath.Join(c.dir, "data") }
