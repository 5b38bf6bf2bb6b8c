package api_test

import (
	"net/http"
	"strings"
	"testing"

	"symbolserver/internal/api/apitest"
)

const allowOrigin = "Access-Control-Allow-Origin"

func TestAForeignPageCanNeitherReadNorWrite(t *testing.T) {
	s := startDemo(t)
	// The profiler is welcome only on its own routes.
	for _, origin := range []string{"Origin: https://foreign.example", "Origin: null", "Origin: https://profiler.firefox.com"} {
		s.Post("/v1/modules", fixture(t, apitest.DemoBinary), origin).Want(http.StatusForbidden, "--allow-origin")
		s.Do(http.MethodDelete, demoModule, nil, origin, "Sec-Fetch-Site: cross-site").Want(http.StatusForbidden)
		s.Post(symbolicate, demoRequest, origin).Want(http.StatusForbidden).WantHeader(allowOrigin, "")
		s.Get("/v1/modules", origin).WantHeader(allowOrigin, "")
		s.Do(http.MethodOptions, symbolicate, nil, origin, "Access-Control-Request-Method: POST").WantHeader(allowOrigin, "")
	}
	s.Post("/v1/modules", "x", "Sec-Fetch-Site: same-site").Want(http.StatusForbidden)
	s.Post(symbolicate, demoRequest, "Origin: "+s.URL, "Sec-Fetch-Site: same-origin").Want(http.StatusOK, resolved)
}

func TestAnAllowedOriginGetsCORSOnErrorsToo(t *testing.T) {
	const page = "https://crashes.example"
	s := startDemo(t, withRead, func(c *apitest.Config) { c.API.AllowOrigins = []string{"https://Crashes.example:443/"} })
	const origin, site = "Origin: " + page, "Sec-Fetch-Site: cross-site"

	preflight := s.Do(http.MethodOptions, symbolicate, nil, origin, site, "Access-Control-Request-Method: POST",
		"Access-Control-Request-Headers: user-agent,content-type,authorization", "Access-Control-Request-Private-Network: true")
	preflight.Want(http.StatusNoContent).WantHeader(allowOrigin, page).
		WantHeader("Access-Control-Allow-Methods", "POST").WantHeader("Access-Control-Allow-Private-Network", "true")
	if got := strings.ToLower(preflight.Header.Get("Access-Control-Allow-Headers")); got != "user-agent, content-type, authorization" {
		t.Errorf("allowed headers: %q", got)
	}
	s.Post(symbolicate, demoRequest, origin, site, bearer(readToken), "Content-Type: text/plain").Want(http.StatusOK, resolved).WantHeader(allowOrigin, page)
	s.Post(symbolicate, "{", origin, site, bearer(readToken)).Want(http.StatusBadRequest).WantHeader(allowOrigin, page)
	s.Post(symbolicate, demoRequest, origin, site).Want(http.StatusUnauthorized).WantHeader(allowOrigin, page)
}

func TestLoopbackRefusesAnUnknownHost(t *testing.T) {
	s := apitest.Start(t, func(c *apitest.Config) { c.API.AllowHosts = []string{"Symbols.example:8080"} })
	for _, host := range []string{"localhost", "LOCALHOST.:80", "app.localhost:1", "127.0.0.2:8080", "[::1]:8080", "symbols.example"} {
		s.Get("/v1/modules", "Host: "+host).Want(http.StatusOK)
	}
	for _, host := range []string{"rebound.example:8080", "localhost.rebound.example", "127.0.0.1.rebound.example"} {
		s.Get("/v1/modules", "Host: "+host).Want(http.StatusForbidden, "--allow-host")
	}
	apitest.Start(t, exposed).Get("/v1/modules", "Host: any.example").Want(http.StatusOK)
}
