package stored

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"symbolserver/internal/catalog/layout"
	"symbolserver/internal/object"
)

// Label is a key and a value.
type Label struct{ Key, Value string }

// Prune deletes the modules that were last uploaded before cutoff and never had
// one of the labels to keep, and the records whose files have gone. It returns
// them in order of id: with an error, those that it got to.
func (s *Store) Prune(ctx context.Context, cutoff time.Time, keep []Label, dryRun bool) ([]*Module, error) {
	modules, err := s.all(ctx)
	if err != nil {
		return nil, err
	}
	pruned := make([]*Module, len(modules))
	// Each is deleted just after its record is read, so that an upload during a long prune keeps it.
	err = inParallel(ctx, modules, func(ctx context.Context, i int, m *Module) error {
		if err := s.readRecord(ctx, m); err != nil || !m.expired(cutoff, keep) {
			return err
		}
		if !dryRun {
			if err := s.remove(ctx, m); err != nil {
				return err
			}
		}
		pruned[i] = m
		return nil
	})
	pruned = slices.DeleteFunc(pruned, func(m *Module) bool { return m == nil })
	if dryRun {
		return pruned, err
	}
	if err = cmp.Or(err, s.announceModules(ctx, pruned)); err != nil {
		return pruned, err
	}
	return pruned, s.deleteUnusedShared(ctx, cutoff)
}

func (m *Module) expired(cutoff time.Time, keep []Label) bool {
	if m.Record == nil {
		damaged := m.recordVersion != "" // its labels are unknown
		return !damaged && m.Modified().Before(cutoff)
	}
	for kind, file := range m.Files {
		if _, known := m.Facts(kind); !known && !file.Modified.Before(cutoff) {
			return false // it is newer than the record
		}
	}
	return m.Record.OfferedAt.Before(cutoff) &&
		!slices.ContainsFunc(keep, func(l Label) bool { return m.Record.hadLabel(l.Key, l.Value) })
}

// all returns every module that has files or a record, in order of id, without reading the records.
func (s *Store) all(ctx context.Context) ([]*Module, error) {
	ids, err := s.IDs(ctx, "", math.MaxInt)
	if err != nil {
		return nil, err
	}
	byID := map[object.ID]*Module{}
	for _, id := range ids {
		byID[id] = &Module{ID: id}
	}
	for info, err := range s.Objects.List(ctx, "", "") {
		if err != nil {
			return nil, err
		}
		if info.Key >= "g" { // past the hex digits
			break
		}
		if id, leaf, ok := layout.SplitUnifiedKey(info.Key); ok {
			if byID[id] == nil {
				byID[id] = &Module{ID: id}
			}
			byID[id].add(s.Objects, leaf, info)
		}
	}
	modules := slices.SortedFunc(maps.Values(byID), func(a, b *Module) int { return cmp.Compare(a.ID, b.ID) })
	return slices.DeleteFunc(modules, func(m *Module) bool {
		_, onRecord := slices.BinarySearch(ids, m.ID)
		return len(m.Files) == 0 && !onRecord
	}), nil
}

// deleteUnusedShared removes the dwz and dwp files from before cutoff that no module points at.
func (s *Store) deleteUnusedShared(ctx context.Context, cutoff time.Time) error {
	objects, err := s.list(ctx, sharedPrefix)
	if err != nil {
		return err
	}
	var unused []string
	for i, info := range objects {
		folder, isFile := strings.CutSuffix(info.Key, "/file")
		used := i+1 < len(objects) && strings.HasPrefix(objects[i+1].Key, folder+"/") // its users sort just after it
		if isFile && !used && info.Modified.Before(cutoff) {
			unused = append(unused, info.Key)
		}
	}
	return s.deleteKeys(ctx, unused)
}
