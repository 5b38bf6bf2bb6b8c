package main

import (
	"fmt"
	"io"
	"slices"
)

// table is the results so far.
type table []result

type result struct {
	what, peer    string
	ours, theirs  float64
	unit          unit
	target        float64
	targetIsFloor bool
}

type unit struct {
	name  string
	scale float64
}

var (
	milliseconds = unit{"ms", 1e3}
	microseconds = unit{"µs", 1e6}
	megabytes    = unit{"MB", 1e-6}
	perSecond    = unit{"/s", 1}
	perMegabyte  = unit{"ms/MB", 1e9}
	bytesPerByte = unit{"B/B", 1}
)

func (u unit) format(value float64) string {
	if value *= u.scale; value >= 100 {
		return fmt.Sprintf("%.0f %s", value, u.name)
	}
	return fmt.Sprintf("%.3g %s", value, u.name)
}

func (t *table) atMost(target float64, what string, ours float64, peer string, theirs float64, u unit) {
	*t = append(*t, result{what, peer, ours, theirs, u, target, false})
}

func (t *table) atLeast(target float64, what string, ours float64, peer string, theirs float64, u unit) {
	*t = append(*t, result{what, peer, ours, theirs, u, target, true})
}

func (t table) print(w io.Writer) {
	fmt.Fprintln(w, "| what | ours | beside | theirs | ratio | target |\n| --- | ---: | --- | ---: | ---: | --- |")
	for _, r := range t {
		ratio := r.ours / r.theirs
		target, met := fmt.Sprint("≤ ", r.target), ratio <= r.target
		if r.targetIsFloor {
			target, met = fmt.Sprint("≥ ", r.target), ratio >= r.target
		}
		if !met {
			target += ", **missed**"
		}
		fmt.Fprintf(w, "| %s | %s | %s | %s | %.3g | %s |\n", r.what, r.unit.format(r.ours), r.peer, r.unit.format(r.theirs), ratio, target)
	}
}

// cost is what one turn took.
type cost struct {
	seconds, peakBytes, outputBytes, perSecond float64
}

// inTurn runs the contenders alternately, and returns each one's medians.
func inTurn(rounds int, contenders ...func() cost) []cost {
	turns := make([][]cost, len(contenders))
	for range rounds {
		for i, contender := range contenders {
			turns[i] = append(turns[i], contender())
		}
	}
	medians := make([]cost, len(contenders))
	for i := range medians {
		median := func(figure func(cost) float64) float64 {
			figures := make([]float64, rounds)
			for round, turn := range turns[i] {
				figures[round] = figure(turn)
			}
			return quantile(figures, 0.5)
		}
		medians[i] = cost{median(func(c cost) float64 { return c.seconds }), median(func(c cost) float64 { return c.peakBytes }),
			median(func(c cost) float64 { return c.outputBytes }), median(func(c cost) float64 { return c.perSecond })}
	}
	return medians
}

func quantile(figures []float64, q float64) float64 {
	slices.Sort(figures)
	return figures[int(q*float64(len(figures)))]
}
