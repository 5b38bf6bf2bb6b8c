package e2e

import (
	"os"
	"testing"

	"symbolserver/internal/testenv"
)

func TestARollingRestartFailsNoRequest(t *testing.T) {
	c := startCluster(t)
	var modules []testenv.Variant
	for n := range 3 {
		modules = append(modules, testenv.NewVariant(t, n))
		c.upload(modules[n])
	}
	answered := c.load(modules...)
	takeLoad := func() {
		enough := answered.Load() + 100
		testenv.Eventually(t, "a hundred more answers", func() bool { return answered.Load() >= enough || t.Failed() })
	}

	for range 2 {
		for _, r := range c.replicas {
			takeLoad()
			r.stop()
			takeLoad()
			// A new pod has an empty cache.
			if err := os.RemoveAll(r.CacheDir); err != nil {
				t.Fatal(err)
			}
			r.start()
			testenv.Eventually(t, "the new replica to take its share", func() bool {
				return r.metric("frames_total", `status="resolved"`) >= 20 || t.Failed()
			})
		}
	}
	t.Logf("%d requests were answered", answered.Load())
}
