package profiler_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"symbolserver/internal/api/apitest"
	"symbolserver/internal/testenv"
)

// The first call is the Profiler's. Chromium drops its header, so the second forces the preflight that Firefox sends.
const page = `<body><script>
const call = headers => fetch(%q, {method: "POST", mode: "cors", headers, body: %q})
  .then(reply => reply.json()).then(json => json.results[0].stacks[0][0].function, () => "refused");
Promise.all([call({"User-Agent": "FirefoxProfiler/1.0"}), call({"Debug": "true"})])
  .then(answers => { document.body.textContent = "answers: " + answers.join("; "); });
</script>`

func TestInChromiumOnlyAnAllowedOriginIsAnswered(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts a browser")
	}
	t.Parallel()
	chromium := testenv.Program(t, "chromium")
	pages := http.NewServeMux()
	allowed, foreign := httptest.NewServer(pages), httptest.NewServer(pages)
	defer allowed.Close()
	defer foreign.Close()
	s := startDemo(t, func(c *apitest.Config) {
		c.API.AllowOrigins, c.API.ReadTokens = []string{allowed.URL}, []string{"secret"}
	})
	pages.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, page, s.URL+"/t/secret"+v5, `{"jobs": [`+demoJob+`]}`)
	})

	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	for origin, answer := range map[string]string{allowed.URL: total, foreign.URL: "refused"} {
		home := t.TempDir()
		command := exec.CommandContext(ctx, chromium, "--headless", "--no-sandbox", "--disable-gpu", "--user-data-dir="+home,
			"--disable-background-networking", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
			"--virtual-time-budget=30000", "--dump-dom", origin)
		command.Env = []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}
		output, err := command.CombinedOutput()
		if want := "answers: " + answer + "; " + answer; err != nil || !strings.Contains(string(output), want) {
			t.Errorf("the page lacks %q: %v\n%s", want, err, output)
		}
	}
}
