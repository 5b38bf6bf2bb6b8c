package e2e

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
)

// gauges must level off: the median of a soak's last third may exceed that of its middle third by a tenth, and by slack.
// The slack is mostly for pools of connections, which swell in a burst. A short soak is still filling them, and has three times as much.
var gauges = []struct {
	name  string
	slack float64
	read  func(r *replica, metrics []byte) float64
}{
	{"resident MiB", 4, series("process_resident_memory_bytes", 1<<20)},
	{"heap goal MiB", 2, series("go_memstats_next_gc_bytes", 1<<20)},
	{"goroutines", 50, series("go_goroutines", 1)},
	{"descriptors", 25, series("process_open_fds", 1)},
	{"mappings", 10, func(r *replica, _ []byte) float64 {
		mappings, _ := os.ReadFile(fmt.Sprintf("/proc/%d/maps", r.process.Pid)) // none where the system does not tell
		return float64(bytes.Count(mappings, []byte("\n")))
	}},
	{"cache folder KiB", 50, func(r *replica, _ []byte) float64 { return float64(r.diskInUse() >> 10) }},
}

func series(name string, unit float64) func(*replica, []byte) float64 {
	return func(_ *replica, metrics []byte) float64 { return sumSeries(metrics, name) / unit }
}

// history is the readings of one gauge of one replica.
type history struct{ replica, gauge int }

func (s *soak) watchGauges(ctx context.Context) map[history][]float64 {
	histories := map[history][]float64{}
	for pause(ctx, min(*soakFor/60, 2*time.Second)) {
		s.s3.ResetCalls()
		for i, r := range s.replicas {
			metrics := r.get("/metrics").Body
			for j, gauge := range gauges {
				histories[history{i, j}] = append(histories[history{i, j}], gauge.read(r, metrics))
			}
		}
	}
	return histories
}

func (s *soak) checkGauges(histories map[history][]float64) {
	slacks := 1.0
	if *soakFor < 5*time.Minute {
		slacks = 3
	}
	var table strings.Builder
	fmt.Fprintf(&table, "%-18s %7s %7s %7s %7s %7s\n", "medians by third", "replica", "first", "middle", "last", "peak")
	for j, gauge := range gauges {
		for i := range s.replicas {
			readings := histories[history{i, j}]
			third := len(readings) / 3
			if third == 0 {
				s.t.Fatal("the soak ended before its gauges could be read")
			}
			first, middle, last := median(readings[:third]), median(readings[third:2*third]), median(readings[2*third:])
			fmt.Fprintf(&table, "%-18s %7d %7.1f %7.1f %7.1f %7.1f\n", gauge.name, i, first, middle, last, slices.Max(readings))
			if last > 1.1*middle+slacks*gauge.slack && !underRaceDetector() {
				s.t.Errorf("replica %d: %s rose from %.1f to %.1f", i, gauge.name, middle, last)
			}
		}
	}
	for i, r := range s.replicas {
		fmt.Fprintf(&table, "replica %d took %.1f s of processor time\n", i, sumSeries(r.get("/metrics").Body, "process_cpu_seconds_total"))
	}
	s.t.Logf("\n%s", &table)
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
