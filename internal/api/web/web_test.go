package web_test

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"symbolserver/internal/api/apitest"
	"symbolserver/internal/testenv"
)

func TestEveryFileIsServedUnderThePolicyWithNoToken(t *testing.T) {
	s := apitest.Start(t, func(c *apitest.Config) { c.API.ReadTokens = []string{"secret"} })
	files, err := os.ReadDir("static")
	if err != nil {
		t.Fatal(err)
	}
	paths := map[string]string{"/": "index.html"}
	for _, file := range files {
		paths["/web/"+file.Name()] = file.Name()
	}
	for path, name := range paths {
		reply := s.Get(path).Want(http.StatusOK, string(testenv.Read(t, "static/"+name)))
		if policy := reply.Header.Get("Content-Security-Policy"); !strings.Contains(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s has the policy %q", path, policy)
		}
		s.Get(path, "If-None-Match: W/"+reply.Header.Get("ETag")).Want(http.StatusNotModified)
		s.Get(path, `If-None-Match: "older"`).Want(http.StatusOK)
	}
	for _, path := range []string{"/web/absent.js", "/web/..%2Fweb.go", "/web/."} {
		s.Get(path).Want(http.StatusNotFound)
	}
}
