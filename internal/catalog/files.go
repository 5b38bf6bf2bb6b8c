package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"symbolserver/internal/catalog/fetch"
	"symbolserver/internal/mapfile"
	"symbolserver/internal/object"
	"symbolserver/internal/unpack"
)

// Files is a module's files, open. Read them under mapfile.Guard.
type Files struct {
	Images []object.Image // the richest of each kind

	ctx     context.Context // of OpenFiles, for Companion
	catalog *Catalog
	located *Located
	opened  []opened

	mu       sync.Mutex
	contents map[string]*fetch.Content // by object, since an archive holds many files
	mapFile  func(context.Context, fetch.Object) (*fetch.Content, error)
}

// opened is a candidate that turned out to be sound, and is now known.
type opened struct {
	candidate
	image object.Image
	data  []byte
}

// OpenFiles fetches and opens a module's files, and checks their ids. One that
// is unusable is a warning on the first image; if all are, the error is a *MalformedError.
func (c *Catalog) OpenFiles(ctx context.Context, located *Located) (*Files, error) {
	return c.open(ctx, located, located.chosen, c.fetcher.Map)
}

func (c *Catalog) open(
	ctx context.Context, located *Located, files []candidate, mapFile func(context.Context, fetch.Object) (*fetch.Content, error),
) (*Files, error) {
	f := &Files{ctx: ctx, catalog: c, located: located, contents: map[string]*fetch.Content{}, mapFile: mapFile}
	results, errs := make([]opened, len(files)), make([]error, len(files))
	var opening sync.WaitGroup
	for i, file := range files {
		opening.Go(func() { results[i], errs[i] = f.open(file) })
	}
	opening.Wait()
	var unusable []error
	for i, err := range errs {
		if _, malformed := errors.AsType[*MalformedError](err); malformed {
			unusable = append(unusable, err)
		} else if err != nil {
			f.Close()
			return nil, err
		} else {
			f.keepRicher(results[i])
		}
	}
	if len(f.opened) == 0 {
		f.Close()
		return nil, cmp.Or(unusable...)
	}
	for _, file := range f.opened {
		f.Images = append(f.Images, file.image)
	}
	for _, err := range unusable {
		header := f.Images[0].Header()
		header.Warnings = append(header.Warnings, fmt.Sprintf("Skipped %v.", err))
	}
	return f, nil
}

func (f *Files) keepRicher(file opened) {
	i := slices.IndexFunc(f.opened, func(other opened) bool { return other.Kind == file.Kind })
	if i < 0 {
		f.opened = append(f.opened, file)
	} else if richerFirst(file.candidate, f.opened[i].candidate) < 0 {
		f.opened[i] = file
	}
}

func (f *Files) open(file candidate) (opened, error) {
	content, err := f.content(file.object)
	if errors.Is(err, fetch.ErrUnusable) {
		return opened{}, &MalformedError{err}
	}
	if err != nil {
		return opened{}, err
	}
	slice, data, err := content.Image(file.extent, func(h *object.Header) bool { return f.located.adopt(h, file) })
	if err != nil {
		f.catalog.fetcher.Forget(file.object)
		err = fmt.Errorf("%s: %w", file.object, err)
		// A file that has been opened before can fail only if our copy of it is damaged, or it is being rewritten.
		if errors.Is(err, mapfile.ErrFault) || file.scanned != nil {
			return opened{}, err
		}
		return opened{}, &MalformedError{err}
	}
	if !file.known {
		kind, size := file.Kind, file.Size
		file.Slice = unpack.NewSlice(slice)
		file.Kind, file.Size, file.known = kind, size, true
		file.names = unpack.DistinctNames(append(slices.Clip(file.names), file.OwnName))
		f.catalog.fillIn(file)
	}
	return opened{file, slice.Image, data}, nil
}

// adopt reports whether a header is this module's, and gives it the module's id where its own says less.
func (l *Located) adopt(h *object.Header, file candidate) bool {
	switch {
	case file.scanned != nil && file.scanned.Private:
		h.Identity = file.Identity
	case h.Format == object.Breakpad && h.ID == l.ID.Swapped() && !h.Is(l.ID):
		h.Identity = object.BuildIDIdentity(l.ID)
	}
	return h.Is(l.ID) && h.Is(l.asked)
}

// fillIn records, in the background, what opening a stored file showed. A store that cannot be written still serves.
func (c *Catalog) fillIn(file candidate) {
	if file.module == nil || c.config.Command {
		return
	}
	c.inBackground(func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		if err := c.stored.FillIn(ctx, file.module, file.Kind, file.Slice, file.sha256); err != nil {
			c.config.Log.Debug("cannot record a file's facts", "key", file.object.Key, "error", err)
		}
	})
}

func (f *Files) content(o fetch.Object) (*fetch.Content, error) {
	key := o.String() + "\x00" + o.Version
	f.mu.Lock()
	content := f.contents[key]
	f.mu.Unlock()
	if content != nil {
		return content, nil
	}
	content, err := f.mapFile(f.ctx, o)
	if err != nil {
		return nil, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if first := f.contents[key]; first != nil {
		content.Close()
		return first, nil
	}
	f.contents[key] = content
	return content, nil
}

// Close unmaps the files and the companions.
func (f *Files) Close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, content := range f.contents {
		content.Close()
	}
	clear(f.contents)
}

// OpenFile is one thin, uncompressed file of a module.
type OpenFile struct {
	Image    object.Image
	Name     string // of the module
	Modified time.Time
	Version  string

	data  []byte
	files *Files
}

// Bytes returns the file's content, which is valid until Close.
func (f *OpenFile) Bytes() []byte { return f.data }

// Close unmaps the file.
func (f *OpenFile) Close() { f.files.Close() }

// OpenFile opens a module's file of exactly that kind. The errors are those of Locate and OpenFiles.
func (c *Catalog) OpenFile(ctx context.Context, ref Ref, kind object.Kind) (*OpenFile, error) {
	ofKind := func(file candidate) bool { return file.Kind == kind }
	located, err := c.locate(ctx, ref, ofKind)
	if err != nil {
		return nil, err
	}
	wanted := slices.DeleteFunc(slices.Clone(located.chosen), func(file candidate) bool { return !ofKind(file) })
	if len(wanted) == 0 {
		return nil, c.missing(ref.ID, kind)
	}
	mapFile := c.fetcher.MapCopy
	if c.config.Command {
		mapFile = c.fetcher.Map
	}
	files, err := c.open(ctx, located, wanted, mapFile)
	if err != nil {
		return nil, err
	}
	file := files.opened[0]
	return &OpenFile{
		Image: file.image, Name: cmp.Or(located.Name, file.OwnName), Modified: file.object.Modified, Version: located.Version,
		data: file.data, files: files,
	}, nil
}
