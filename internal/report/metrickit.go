package report

import (
	"cmp"
	"slices"

	"symbolserver/internal/object"
	"symbolserver/internal/report/jsonspan"
	"symbolserver/internal/stack"
)

// diagnosticKinds are the lists of a payload, each with a fact that only its diagnostics have.
var diagnosticKinds = []struct{ list, kind, factKey, factName string }{
	{"crashDiagnostics", KindCrash, "terminationReason", "Termination Reason"},
	{"hangDiagnostics", KindHang, "hangDuration", "Duration"},
	{"cpuExceptionDiagnostics", KindCPU, "totalCPUTime", "CPU Time"},
	{"diskWriteExceptionDiagnostics", KindDisk, "writesCaused", "Writes"},
	{"appLaunchDiagnostics", KindLaunch, "launchDuration", "Launch Duration"},
}

var metricKitStyle = &objectStyle{anchor: "offsetIntoBinaryTextSegment", fields: ipsFields}

// readMetricKit reads payloads, single diagnostics and bare call stack trees.
func readMetricKit(p *parser) error {
	keys := []string{"callStackTree", "callStacks"}
	for _, k := range diagnosticKinds {
		keys = append(keys, k.list)
	}
	for object := range p.objectsWith(keys...) {
		p.readDiagnostic("", object)
		for _, k := range diagnosticKinds {
			for diagnostic := range object.Get(k.list).Members() {
				p.readDiagnostic(k.kind, diagnostic.Value)
			}
		}
	}
	return nil
}

// readDiagnostic works the kind out if it is empty.
func (p *parser) readDiagnostic(kind string, diagnostic jsonspan.Value) {
	tree := cmp.Or(diagnostic.Get("callStackTree"), diagnostic)
	if !tree.Get("callStacks").Exists() || p.err != nil {
		return
	}
	r := diagnosticFacts(kind, diagnostic.Get("diagnosticMetaData"))
	var stacks [][]written
	var attributed []bool
	for callStack := range tree.Get("callStacks").Members() {
		if !p.countFrame() {
			return
		}
		stacks = append(stacks, p.metricKitFrames(callStack.Get("callStackRootFrames")))
		attributed = append(attributed, callStack.Get("threadAttributed").True())
		p.frames--
	}
	if r.Kind == "" {
		r.Kind = KindSample
		if tree.Get("callStackPerThread").Text() != "false" && !slices.ContainsFunc(stacks, isSampled) {
			r.Kind = KindCrash
		}
	}
	p.placeMetricKitFrames(r, stacks)
	for i, frames := range stacks {
		head := stack.Stack{Name: threadName(uint64(i), "", ""), Tree: r.Kind != KindCrash || branches(frames)}
		head.Crashed = attributed[i] && r.Kind == KindCrash
		for j := range frames {
			if r.Kind == KindCrash {
				frames[j].Role = threadRole(int(frames[j].depth)) // a crash's root is its innermost frame
			}
			if !head.Tree {
				frames[j].depth, frames[j].samples = 0, 0
			}
		}
		if r.Kind != KindCrash {
			markCallers(frames)
		}
		p.addStack(r, head, frames)
	}
	p.addReport(r)
}

// metricKitFrames flattens a tree in document order, without recursion.
func (p *parser) metricKitFrames(roots jsonspan.Value) []written {
	var frames, waiting []written
	push := func(list jsonspan.Value, depth int32) {
		earlier := len(waiting)
		for entry := range list.Members() {
			if hasNumbers := entry.Get("address").Exists() || entry.Get(metricKitStyle.anchor).Exists(); !hasNumbers && entry.Whole() {
				continue
			}
			if !entry.Get("subFrames").Exists() && !entry.Whole() && !entry.Get("address").Exists() || !p.countFrame() {
				break
			}
			waiting = append(waiting, written{style: metricKitStyle, object: entry.Value, start: entry.Start(), depth: depth})
		}
		slices.Reverse(waiting[earlier:])
	}
	for push(roots, 0); len(waiting) > 0 && p.err == nil; {
		w := waiting[len(waiting)-1]
		waiting = waiting[:len(waiting)-1]
		w.samples = int32(min(numberAt(w.object, "sampleCount"), 1<<31-1))
		w.said = ipsSaid(w.object, textAt(w.object, "binaryName"))
		frames = append(frames, w)
		push(w.object.Get("subFrames"), w.depth+1)
	}
	return frames
}

func branches(frames []written) bool {
	return len(frames) > 0 && int(frames[len(frames)-1].depth) != len(frames)-1
}

func isSampled(frames []written) bool {
	return branches(frames) || slices.ContainsFunc(frames, func(w written) bool { return w.samples > 1 })
}

// metricKitImage gathers the frames of one binary, to learn what their
// offsetIntoBinaryTextSegment means: iOS 14 and 15 put the load address there.
type metricKitImage struct {
	image
	seen              bool
	value, difference uint64 // the first frame's, and its address less that
	valueVaries       bool
	differenceVaries  bool
	module            int32
}

func (m *metricKitImage) observe(address, value uint64) {
	if !m.seen {
		m.seen, m.value, m.difference = true, value, address-value
	}
	m.valueVaries = m.valueVaries || value != m.value || value > address
	m.differenceVaries = m.differenceVaries || address-value != m.difference || value > address
}

// valueIsLoadAddress takes the larger of the two for it, if both readings fit.
func (m *metricKitImage) valueIsLoadAddress() bool {
	couldBeOffset := !m.differenceVaries && m.difference%pageSize == 0
	return !m.valueVaries && m.value != 0 && m.value%pageSize == 0 && (!couldBeOffset || m.value > m.difference)
}

// placeMetricKitFrames lists the binaries, which only frames tell of, and gives each frame its offset.
func (p *parser) placeMetricKitFrames(r *Report, stacks [][]written) {
	type numbers struct {
		frame          *written
		image          *metricKitImage
		address, value uint64
		hasAddress     bool
	}
	var all []numbers
	var images []*metricKitImage
	byKey := map[string]*metricKitImage{}
	for _, frames := range stacks {
		for i := range frames {
			w := &frames[i]
			n := numbers{frame: w}
			n.address, n.hasAddress = w.object.Get("address").Uint()
			value, hasValue := w.object.Get(metricKitStyle.anchor).Uint()
			id, name := textAt(w.object, "binaryUUID"), textAt(w.object, "binaryName")
			key := cmp.Or(id, name)
			if w.Number, w.Module, w.Kind = n.address, stack.NoModule, stack.Address; key == "" || !hasValue || !n.hasAddress && !w.object.Whole() {
				continue
			}
			if byKey[key] == nil {
				byKey[key] = &metricKitImage{image: image{id: id, arch: r.Arch}}
				images = append(images, byKey[key])
			}
			n.image, n.value = byKey[key], value
			n.image.path = cmp.Or(n.image.path, name)
			n.image.observe(n.address, value)
			all = append(all, n)
		}
	}
	for _, m := range images {
		if m.valueIsLoadAddress() {
			m.load = m.value
		} else if !m.differenceVaries {
			m.load = m.difference
		}
	}
	for _, n := range all {
		if n.image.valueIsLoadAddress() {
			n.value = n.address - n.value
		}
		n.frame.Number, n.frame.Kind = n.value, stack.Offset
	}
	for _, m := range images {
		m.module = p.addModule(r, m.image)
	}
	for _, n := range all {
		n.frame.Module = n.image.module
	}
}

func diagnosticFacts(kind string, facts jsonspan.Value) *Report {
	r := &Report{
		Kind:       kind,
		Process:    textAt(facts, "bundleIdentifier"),
		AppVersion: textAt(facts, "appVersion"),
		Build:      textAt(facts, "appBuildVersion"),
		OSVersion:  textAt(facts, "osVersion"),
		Arch:       object.ParseArch(textAt(facts, "platformArchitecture")),
		Exception: Exception{
			Type:   numberName(machExceptions, facts.Get("exceptionType")),
			Signal: numberName(darwinSignals, facts.Get("signal")),
			Codes:  textAt(facts, "exceptionCode"),
			Reason: textAt(cmp.Or(facts.Get("objectiveCexceptionReason"), facts.Get("exceptionReason")), "composedMessage"),
		},
	}
	if r.Exception != (Exception{}) {
		r.Kind = cmp.Or(r.Kind, KindCrash)
	}
	r.addFact("Hardware Model", textAt(facts, "deviceType"))
	for _, k := range diagnosticKinds {
		if value := textAt(facts, k.factKey); value != "" {
			r.Kind = cmp.Or(r.Kind, k.kind)
			r.addFact(k.factName, value)
		}
	}
	return r
}

// From <mach/exception_types.h> and Darwin's <sys/signal.h>.
var (
	machExceptions = []string{1: "EXC_BAD_ACCESS", "EXC_BAD_INSTRUCTION", "EXC_ARITHMETIC", "EXC_EMULATION", "EXC_SOFTWARE",
		"EXC_BREAKPOINT", "EXC_SYSCALL", "EXC_MACH_SYSCALL", "EXC_RPC_ALERT", "EXC_CRASH", "EXC_RESOURCE", "EXC_GUARD", "EXC_CORPSE_NOTIFY"}
	darwinSignals = []string{1: "SIGHUP", "SIGINT", "SIGQUIT", "SIGILL", "SIGTRAP", "SIGABRT", "SIGEMT", "SIGFPE", "SIGKILL",
		"SIGBUS", "SIGSEGV", "SIGSYS", "SIGPIPE", "SIGALRM", "SIGTERM"}
)

func numberName(names []string, value jsonspan.Value) string {
	if n, ok := value.Uint(); ok && n < uint64(len(names)) {
		return names[n]
	}
	return value.Text()
}
