package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"symbolserver/internal/ingest"
	"symbolserver/internal/object"
	"symbolserver/internal/unpack"
	"symbolserver/internal/wire"
)

const parallelUploads = 4

// Destination takes uploads. It is a *Client, or a store that is written directly.
type Destination interface {
	Module(context.Context, object.ID) (object.Module, error)
	Annotate(context.Context, object.ID, ingest.Options) error
	Upload(ctx context.Context, write func(io.Writer) error, options ingest.Options) (*wire.Receipt, error)
	fmt.Stringer
}

// Shipment is the debug files of a tree. Each goes in a call of its own, so
// that an app's resources stay behind and a retry costs one file.
type Shipment struct {
	parcels []*unpack.Parcel
	labels  map[string]string
	skipped []wire.Skip
}

// NewShipment prepares to send what a plan lists.
func NewShipment(plan *ingest.Plan, labels map[string]string) *Shipment {
	s := &Shipment{parcels: slices.Clip(plan.Parcels), labels: labels}
	for _, file := range plan.Shared {
		s.parcels = append(s.parcels, &unpack.Parcel{File: file, Slice: file.Whole()})
	}
	for _, skip := range plan.Skipped {
		s.skipped = append(s.skipped, wire.Skip{Path: skip.Path, Reason: skip.Reason})
	}
	return s
}

// Bytes returns the size of the files.
func (s *Shipment) Bytes() (total int64) {
	for _, parcel := range s.parcels {
		total += parcel.Size()
	}
	return total
}

// Send uploads what the destination lacks, and tells progress of the bytes that
// are dealt with. A file that is refused does not hold up the others. The receipt
// lists what has arrived, even with an error.
func (s *Shipment) Send(ctx context.Context, to Destination, progress func(bytes int64)) (*wire.Receipt, error) {
	receipts, refusals := make([]*wire.Receipt, len(s.parcels)), make([]error, len(s.parcels))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelUploads)
	for i, parcel := range s.parcels {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			receipt, err := s.send(ctx, to, parcel, progress)
			if err == nil {
				receipts[i] = receipt
				return nil
			}
			if err = fmt.Errorf("%s: %w", parcel.File.Path, err); concernsOneFile(err) {
				refusals[i], err = err, nil
			}
			return err
		})
	}
	failure := group.Wait()
	whole := &wire.Receipt{}
	for _, receipt := range receipts {
		if receipt != nil {
			whole.Files, whole.Skipped = append(whole.Files, receipt.Files...), append(whole.Skipped, receipt.Skipped...)
		}
	}
	whole.Skipped = append(whole.Skipped, s.skipped...)
	return whole, errors.Join(append(refusals, failure)...)
}

func concernsOneFile(err error) bool {
	return Refused(err, http.StatusRequestEntityTooLarge) || Refused(err, http.StatusUnprocessableEntity) ||
		errors.Is(err, ingest.ErrTooLarge) || errors.Is(err, ingest.ErrNothingUsable)
}

func (s *Shipment) send(ctx context.Context, to Destination, parcel *unpack.Parcel, progress func(int64)) (*wire.Receipt, error) {
	meter := &meter{size: parcel.Size(), progress: progress}
	defer meter.reach(meter.size)
	options := ingest.Options{
		Name: path.Base(parcel.File.Path), Labels: s.labels,
		AppVersion: parcel.File.Bundle.AppVersion, Build: parcel.File.Bundle.Build,
	}
	if file, ok := alreadyAt(ctx, to, parcel); ok && to.Annotate(ctx, parcel.Slice.ID, options) == nil {
		return &wire.Receipt{Files: []wire.File{file}}, nil
	}
	return to.Upload(ctx, func(w io.Writer) error {
		w = io.MultiWriter(w, &attempt{meter: meter})
		if len(parcel.Found) > 0 {
			return parcel.WriteTar(w)
		}
		content, err := parcel.File.Open(parcel.Slice)
		if err != nil {
			return err
		}
		defer content.Close()
		_, err = io.CopyN(w, content, content.Size())
		return err
	}, options)
}

// alreadyAt reports whether a destination has all of a parcel. It does not say
// which companions it has, so a parcel with any is always sent.
func alreadyAt(ctx context.Context, to Destination, parcel *unpack.Parcel) (wire.File, bool) {
	if parcel.Slice.ID == "" || len(parcel.Found) > 0 {
		return wire.File{}, false
	}
	module, err := to.Module(ctx, parcel.Slice.ID)
	if err != nil {
		return wire.File{}, false
	}
	at := slices.IndexFunc(module.Files, func(f object.ModuleFile) bool { return f.Kind == parcel.Slice.Kind && f.Bytes == parcel.Slice.Size })
	if at < 0 {
		return wire.File{}, false
	}
	sum, err := parcel.File.SHA256(parcel.Slice)
	file := wire.NewFile(module, module.Files[at])
	file.Result, file.Warnings = "unchanged", parcel.Warnings()
	return file, err == nil && sum == file.SHA256
}

// meter reports one file's progress, which a retry does not count twice.
type meter struct {
	size     int64
	reached  atomic.Int64
	progress func(int64)
}

func (m *meter) reach(n int64) {
	n = min(n, m.size)
	if before := m.reached.Load(); n > before && m.reached.CompareAndSwap(before, n) {
		m.progress(n - before)
	}
}

// attempt counts the bytes of one try.
type attempt struct {
	meter *meter
	sent  int64
}

func (a *attempt) Write(p []byte) (int, error) {
	a.sent += int64(len(p))
	a.meter.reach(a.sent)
	return len(p), nil
}
