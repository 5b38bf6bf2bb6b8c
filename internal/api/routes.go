package api

import (
	"net/http"
	"slices"
	"strings"

	"github.com/go-chi/chi/v5"

	"symbolserver/internal/api/debuginfod"
	"symbolserver/internal/api/profiler"
	"symbolserver/internal/api/route"
	"symbolserver/internal/api/web"
)

// Routes lists all that the server answers. Each is described in openapi.yaml.
func (s *Server) Routes() []route.Route {
	const get, post = http.MethodGet, http.MethodPost
	own := []route.Route{
		{Method: post, Pattern: "/v1/symbolicate", Handle: s.symbolicate,
			Query: []string{"numbers", "return_addresses", "match_by_name"}},
		{Method: post, Pattern: "/v1/symbolicate/report", Handle: s.symbolicateReport,
			Query: []string{"format", "module...", "return_addresses", "match_by_name", "scan"}},
		{Method: post, Pattern: "/v1/pprof", Handle: s.symbolicateProfile, Query: []string{"module...", "match_by_name"}},
		{Method: post, Pattern: "/v1/unwind", Handle: s.unwind, Query: []string{"match_by_name"}},

		{Method: post, Pattern: "/v1/modules", Handle: s.upload, Access: route.Write, Lane: route.Uploads,
			Query: []string{"name", "label...", "app_version", "build"}},
		{Method: get, Pattern: "/v1/modules", Handle: s.listModules, Lane: route.Stored,
			Query: []string{"name", "limit", "cursor"}},
		{Method: get, Pattern: "/v1/modules/{debug_id}", Handle: s.showModule, Lane: route.Stored, Query: []string{"coverage"}},
		{Method: http.MethodPatch, Pattern: "/v1/modules/{debug_id}", Handle: s.annotate, Access: route.Write, Lane: route.Stored,
			Query: []string{"label...", "app_version", "build"}},
		{Method: http.MethodDelete, Pattern: "/v1/modules/{debug_id}", Handle: s.deleteModule, Access: route.Admin, Lane: route.Stored},
		{Method: get, Pattern: "/v1/modules/{debug_id}/files/{kind}", Handle: s.downloadFile, Access: route.Download, Lane: route.Stored},
		{Method: get, Pattern: "/v1/modules/{debug_id}/segments", Handle: s.showSegments},
		{Method: get, Pattern: "/v1/missing-modules", Handle: s.listMissing, Query: []string{"system"}},

		{Method: get, Pattern: "/healthz", Handle: healthy, Access: route.Public, Lane: route.Unmetered},
		{Method: get, Pattern: "/readyz", Handle: s.ready, Access: route.Public, Lane: route.Unmetered},
		{Method: get, Pattern: "/metrics", Handle: s.serveMetrics, Access: route.Public, Lane: route.Unmetered},
		{Method: get, Pattern: "/openapi.yaml", Handle: serveSpec, Access: route.Public, Lane: route.Unmetered},
	}
	return slices.Concat(
		own,
		debuginfod.Routes(s.service.Catalog),
		profiler.Routes(s.service, s.config.SourceRoots),
		s.sentry.Routes(),
		web.Routes(),
	)
}

func (s *Server) newRouter(all []route.Route) *chi.Mux {
	byPattern := map[string][]route.Route{}
	for _, r := range all {
		byPattern[r.Pattern] = append(byPattern[r.Pattern], r)
	}
	router := chi.NewRouter()
	for pattern, routes := range byPattern {
		router.Handle(pattern, s.newEndpoint(otherMethods(routes)))
		for _, r := range routes {
			endpoint := s.newEndpoint(r)
			for _, method := range methodsOf(r) {
				router.Method(method, pattern, endpoint)
			}
		}
	}
	router.NotFound(s.unrouted(http.StatusNotFound, "there is no such route: /openapi.yaml lists them").ServeHTTP)
	router.MethodNotAllowed(s.unrouted(http.StatusMethodNotAllowed, "no route takes this method").ServeHTTP)
	return router
}

func methodsOf(r route.Route) []string {
	if r.Method == http.MethodGet {
		return []string{http.MethodGet, http.MethodHead}
	}
	return []string{r.Method}
}

// otherMethods answers the methods that none of a path's routes has: OPTIONS,
// which browsers send before a call from another origin, and those refused.
func otherMethods(routes []route.Route) route.Route {
	var methods []string
	for _, r := range routes {
		methods = append(methods, methodsOf(r)...)
	}
	allow := strings.Join(methods, ", ")
	first := routes[0]
	return route.Route{
		Pattern: first.Pattern, Profiler: first.Profiler, Fail: first.Fail, Access: route.Public, Lane: route.Unmetered,
		Handle: func(c *route.Call) error {
			c.Header().Set("Allow", allow)
			if c.Request.Method != http.MethodOptions {
				return route.Errorf(http.StatusMethodNotAllowed, "%s takes %s, not %s", first.Pattern, allow, c.Request.Method)
			}
			c.WriteHeader(http.StatusNoContent)
			return nil
		},
	}
}

func (s *Server) unrouted(status int, detail string) *endpoint {
	return s.newEndpoint(route.Route{
		Pattern: unmatched, Access: route.Public, Lane: route.Unmetered,
		Handle: func(*route.Call) error { return &route.Error{Status: status, Detail: detail} },
	})
}
