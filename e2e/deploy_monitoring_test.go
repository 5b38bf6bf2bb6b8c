package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/url"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"symbolserver/internal/testenv"
)

func TestEveryDashboardQueryReturnsData(t *testing.T) {
	promtool, c := testenv.Program(t, "promtool"), startCluster(t)
	prometheus := startPrometheus(t, c.replicas)
	// A rate sees only what happens after the first scrape.
	testenv.Eventually(t, "both replicas to be scraped", func() bool { return hasData(t, prometheus, "sum(up) == 2") })

	module := testenv.NewVariant(t, 0)
	c.upload(module)
	c.load(module)
	c.front.post("/v1/symbolicate/report", testenv.Read(t, testenv.Fixture(t, "demo/Demo.crash")))

	// The alerts' own tests make up their series, so each name is also sought among the real ones.
	names := regexp.MustCompile(`\b(symbolserver|process)_\w+`).FindAllString(deployFile(t, "prometheus/alerts.yml"), -1)
	for _, query := range append(dashboardQueries(t), names...) {
		testenv.Within(t, 30*time.Second, "data from "+query, func() bool { return hasData(t, prometheus, query) })
	}

	lint := exec.Command(promtool, "check", "metrics")
	lint.Stdin = bytes.NewReader(c.replicas[0].get("/metrics").Body)
	succeed(t, lint)
}

// startPrometheus runs deploy/prometheus's configuration, at a faster pace.
func startPrometheus(t *testing.T, replicas []*replica) *replica {
	var targets []string
	for _, r := range replicas {
		targets = append(targets, fmt.Sprintf("%q", strings.TrimPrefix(r.URL, "http://")))
	}
	config := strings.NewReplacer(`"symbolserver:8080"`, strings.Join(targets, ", "), "15s", "1s",
		"alerts.yml", fmt.Sprintf("%q", testenv.Root(t)+"/deploy/prometheus/alerts.yml")).Replace(deployFile(t, "prometheus/prometheus.yml"))
	address := steadyAddress(t)
	return startService(t, address, "/-/ready", exec.Command(testenv.Program(t, "prometheus"),
		"--config.file", writeConfig(t, config), "--storage.tsdb.path", t.TempDir(), "--web.listen-address", address))
}

// dashboardQueries fills in the variables as Grafana would.
func dashboardQueries(t *testing.T) (queries []string) {
	var dashboard struct {
		Panels []struct {
			Type, Title string
			Targets     []struct{ Expr string }
		}
	}
	if err := json.Unmarshal([]byte(deployFile(t, "grafana/dashboard.json")), &dashboard); err != nil || len(dashboard.Panels) == 0 {
		t.Fatalf("the dashboard has no panels: %v", err)
	}
	variables := strings.NewReplacer("$job", "symbolserver", "$__rate_interval", "5m")
	for _, panel := range dashboard.Panels {
		if len(panel.Targets) == 0 && panel.Type != "row" {
			t.Errorf("the panel %q has no query", panel.Title)
		}
		for _, target := range panel.Targets {
			queries = append(queries, variables.Replace(target.Expr))
		}
	}
	return queries
}

// hasData reports whether a query gives a number, which a division by no events is not.
func hasData(t *testing.T, prometheus *replica, query string) bool {
	type sample struct{ Value [2]any } // its time, and its number as text
	var reply struct {
		Status string
		Data   struct{ Result []sample }
	}
	got := prometheus.get("/api/v1/query?query=" + url.QueryEscape(query))
	if err := json.Unmarshal(got.Body, &reply); err != nil || reply.Status != "success" {
		t.Fatalf("%s: %s", query, got)
	}
	return slices.ContainsFunc(reply.Data.Result, func(s sample) bool { return s.Value[1] != "NaN" })
}
