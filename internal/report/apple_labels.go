package report

import (
	"cmp"
	"slices"

	"symbolserver/internal/stack"
)

const noImagesWarning = "The report has no list of binary images, so the builds are unknown: it may have been cut short."

// labelledImage is an image as frames tell of it. A label is only a last
// resort: it may be a bundle's identifier, or be cut.
type labelledImage struct {
	image
	last   uint64 // the highest address seen in it
	module int32
}

// noteImage remembers what a frame says of its image, if anything.
func (a *appleProcess) noteImage(f *frameLine) *labelledImage {
	if f.image == "" || f.image == "???" || f.image == "<unknown binary>" {
		return nil
	}
	i := a.labelledImage(f.image)
	i.last = max(i.last, f.address)
	i.load, i.id = cmp.Or(i.load, f.load), cmp.Or(i.id, f.id)
	return i
}

func (a *appleProcess) labelledImage(label string) *labelledImage {
	if a.labelled[label] == nil {
		a.labelled[label] = &labelledImage{image: image{path: label}, module: stack.NoModule}
		a.labels = append(a.labels, a.labelled[label])
	}
	return a.labelled[label]
}

// finish adds the images that only frames tell of, and returns the report.
func (a *appleProcess) finish() *Report {
	r := a.report
	listed := len(r.Request.Modules)
	a.addLabelledImages()
	lacking := slices.IndexFunc(r.Request.Modules[listed:], func(m stack.Module) bool { return m.ID == "" })
	switch {
	case !slices.ContainsFunc(r.Request.Modules, func(m stack.Module) bool { return m.ID != "" }):
		a.doc.warn(noImagesWarning)
	case lacking >= 0 && listed > 0:
		a.doc.warn("The list of binary images lacks %s: the report may have been cut short.", r.Request.Modules[listed+lacking].Name)
	case a.endsInImages:
		a.doc.warn("The report is cut short inside its list of binary images.")
	}
	r.inheritArch()
	return r
}

func (a *appleProcess) addLabelledImages() {
	r := a.report
	loaded := map[uint64]bool{}
	for _, m := range r.Request.Modules {
		loaded[uint64(m.LoadAddress)] = true
	}
	hasList := len(loaded) > 0
	for _, i := range a.labels {
		if i.load == 0 && hasList || loaded[i.load] || i.last < i.load {
			continue
		}
		if i.load != 0 {
			// It is known to reach this far, and must not take other images' frames.
			i.size, loaded[i.load] = i.last-i.load+1, true
		}
		i.module = a.addModule(r, i.image)
		m := &r.Request.Modules[i.module]
		m.System = m.System || inSharedCache(i.last)
	}
	for s := range r.written {
		for j, w := range r.written[s].frames {
			if w.label != nil && w.label.load == 0 {
				r.Request.Stacks[s].Frames[j].Module = w.label.module
			}
		}
	}
}
