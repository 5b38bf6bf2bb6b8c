package unwind

import (
	"symbolserver/internal/cfi"
	"symbolserver/internal/object"
)

// A trace runs code for as long as it has no branch. That is all of an
// epilogue, and of the helpers that arm64 compilers outline to save space.
// Helpers obey no calling convention: they spare scratch registers, and may
// build or take down part of their caller's frame.
type trace struct {
	*program
	intoCalls bool // go on past calls, by way of the helpers among them
	// stop is where to end with reached, if it is not 0.
	stop  object.Offset
	depth int
}

type ending uint8

const (
	stuck    ending = iota // the state is of no use
	returned               // the state is as the caller will see it
	left                   // likewise, by a tail call that was not followed to its end
	reached
)

const (
	maxTraceLength = 1024
	maxTraceDepth  = 3
)

func (t trace) run(s *state, at object.Offset) ending {
	start, end, inFunction := t.index.Function(at)
	startSP, entered := s.sp(), !inFunction || t.isEntry(start)
	var atTailCall state
	for range maxTraceLength {
		if at == t.stop && at != 0 {
			return reached
		}
		if inFunction && at >= end || t.depth > 0 && t.savesFramePointer(at) {
			break
		}
		i := t.execute(s, at)
		switch {
		case i.flow == returns:
			return returned
		case i.flow == next, i.flow == padding:
			at += object.Offset(i.size)
			continue
		case i.flow.isCall() && t.intoCalls:
			if t.finishCall(s, i, at) == reached {
				return reached
			}
			at += object.Offset(i.size)
			continue
		case i.flow == jump:
			if at = i.target(at); at < start || at >= end {
				start, end, inFunction = t.index.Function(at)
				if entered = !inFunction || t.isEntry(at); entered {
					atTailCall, startSP = *s, s.sp()
				}
			}
			continue
		case i.flow == indirectJump && entered && s.sp().kind == relative && (s.sp().base != startSP.base || s.sp().offset >= startSP.offset):
			atTailCall = *s // with more on the stack than at the start, it would be a switch
		}
		break
	}
	if atTailCall.cpu == nil {
		return stuck
	}
	*s = atTailCall
	s.leave()
	s.forget(s.scratch())
	return left
}

// savesFramePointer tells an ordinary function from a helper, early on.
func (t trace) savesFramePointer(at object.Offset) bool {
	code := t.code(at)
	if len(code) < arm64Size {
		return false
	}
	w := firstWord(code)
	isPair, isSingle := w.is(0xfe400000, 0xa8000000), w.is(0xfec00000, 0xf8000000)
	return w.rn() == t.cpu.SP && ((isPair || isSingle) && w.rd() == t.cpu.FP || isPair && w.rt2() == t.cpu.FP)
}

// finishCall leaves the state as it is once the call at an offset has returned.
func (t trace) finishCall(s *state, i instruction, at object.Offset) ending {
	if t.cpu == cfi.ARM64 && i.flow == call && t.depth < maxTraceDepth {
		inside := *s
		inside.registers[arm64LR] = value{}
		t.depth++
		t.intoCalls = true
		if ending := t.run(&inside, i.target(at)); ending == reached || ending != stuck && inside.sp().kind == s.sp().kind {
			*s = inside
			return ending
		}
	}
	s.forget(s.scratch() &^ i.keeps)
	return returned
}

// shape says what running an arm64 function to its end shows it to be.
type shape uint8

const (
	opaque shape = iota // it has a branch, or a frame record
	tidy                // it leaves the stack and the frame pointer as it found them
	// A builder is a helper that does part of its caller's prologue.
	builder
	// A finisher is a helper that does part of an epilogue. If that is the last
	// part, it is jumped to with the frame still built.
	finisher
)

func (p *program) shapeOf(function object.Offset) shape {
	s := entryState(p.cpu)
	switch {
	case p.cpu != cfi.ARM64 || (trace{program: p, intoCalls: true, depth: 1}).run(&s, function) == stuck:
		return opaque
	case s.registers[p.cpu.PC] != original(p.cpu.Return) || !s.onStack(s.sp()) || s.sp().offset > 0 || s.restoresFromAbove():
		return finisher
	case s.sp().offset < 0 || s.saved != 0 || s.registers[p.cpu.FP] != original(p.cpu.FP):
		return builder
	}
	return tidy
}

// restoresFromAbove reports whether a preserved register was loaded from the frame that was there at the start.
func (s *state) restoresFromAbove() bool {
	for r := range each(s.cpu.Preserved) {
		if v := s.registers[r]; v.kind == loaded && v.base == s.cpu.SP && v.offset >= 0 {
			return true
		}
	}
	return false
}
