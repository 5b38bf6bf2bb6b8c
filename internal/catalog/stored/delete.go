package stored

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"symbolserver/internal/catalog/layout"
	"symbolserver/internal/object"
)

// IndexKey returns the key of one of a module's indexes.
func IndexKey(id object.ID, name string) string { return "v1/indexes/" + string(id) + "/" + name }

// Identity returns a module's ids. With no record its format is unknown, and a guess that names it both ways is safe.
func (m *Module) Identity() object.Identity {
	if m.Record != nil {
		return m.Record.Identity()
	}
	return object.Identity{ID: m.ID, GUID: m.ID.Swapped(), DebugID: m.ID.String()}
}

// Delete removes modules and all that is kept for them, and announces it.
func (s *Store) Delete(ctx context.Context, modules []*Module) error {
	err := inParallel(ctx, modules, func(ctx context.Context, _ int, m *Module) error { return s.remove(ctx, m) })
	var identities []object.Identity
	for _, m := range modules {
		identities = append(identities, m.Identity())
	}
	return errors.Join(err, s.Announce(ctx, identities))
}

// remove deletes the record late, so that pruning finds what a crash left.
func (s *Store) remove(ctx context.Context, m *Module) error {
	var files, derived []string
	for _, file := range m.Files {
		files = append(files, file.Key)
	}
	if err := s.deleteKeys(ctx, slices.Concat(files, m.others)); err != nil {
		return err
	}
	for _, prefix := range [...]string{IndexKey(m.ID, ""), ownPrefix(m.ID)} {
		objects, err := s.list(ctx, prefix)
		if err != nil {
			return err
		}
		for _, info := range objects {
			derived = append(derived, info.Key)
		}
	}
	if m.Record != nil {
		derived = append(derived, m.Record.hintKeys()...)
		for _, shared := range m.Record.Shared {
			derived = append(derived, usersPrefix(shared)+string(m.ID))
		}
	}
	if err := s.deleteKeys(ctx, derived); err != nil {
		return err
	}
	return s.Objects.Delete(ctx, recordKey(m.ID))
}

func (s *Store) deleteKeys(ctx context.Context, keys []string) error {
	return inParallel(ctx, keys, func(ctx context.Context, _ int, key string) error { return s.Objects.Delete(ctx, key) })
}

// Label is a key and a value.
type Label struct{ Key, Value string }

// Expired returns the modules that were last uploaded before cutoff and never
// had one of the labels to keep, and the records whose files have gone.
func (s *Store) Expired(ctx context.Context, cutoff time.Time, keep []Label) ([]*Module, error) {
	modules, err := s.all(ctx)
	if err != nil {
		return nil, err
	}
	if err := inParallel(ctx, modules, func(ctx context.Context, _ int, m *Module) error { return s.readRecord(ctx, m) }); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(modules, func(m *Module) bool { return !m.expired(cutoff, keep) }), nil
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

// DeleteUnusedShared removes the dwz and dwp files from before cutoff that no module points at.
func (s *Store) DeleteUnusedShared(ctx context.Context, cutoff time.Time) error {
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
