package unwindcache

import "sync/atomic"

// Stats describes each tier that a table is sought in.
type Stats struct{ Memory, Disk, Store TierStats }

// TierStats counts since the cache was made, except for Bytes, which is what
// the tier holds now. The store's bytes and evictions are not known.
type TierStats struct{ Hits, Misses, Evictions, Bytes int64 }

type counters struct {
	memoryHits, memoryMisses, memoryEvictions int64 // guarded by the cache's mutex
	disk, store                               hitCounter
}

type hitCounter struct{ hits, misses atomic.Int64 }

func (h *hitCounter) count(hit bool) {
	if hit {
		h.hits.Add(1)
	} else {
		h.misses.Add(1)
	}
}

// Stats returns the current figures. The disk's bytes and evictions include downloads and uploads.
func (c *Cache) Stats() Stats {
	c.mu.Lock()
	defer c.mu.Unlock()
	n, disk := &c.counts, c.config.Disk
	return Stats{
		Memory: TierStats{n.memoryHits, n.memoryMisses, n.memoryEvictions, c.bytes},
		Disk:   TierStats{n.disk.hits.Load(), n.disk.misses.Load(), disk.Evictions(), disk.Bytes()},
		Store:  TierStats{Hits: n.store.hits.Load(), Misses: n.store.misses.Load()},
	}
}
