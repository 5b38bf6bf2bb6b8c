package api

import (
	"log/slog"
	"net/http"

	"symbolserver/internal/api/profiler"
	"symbolserver/internal/client"
)

// NewProxy returns a handler for loopback that passes the profiler's routes on;
// see profiler.ProxyRoutes. It lends its callers a token, so it keeps foreign
// pages out just as a server does.
func NewProxy(server, fallback *client.Client, allowOrigins []string, log *slog.Logger) (http.Handler, error) {
	s, err := newGuard(Config{Loopback: true, AllowOrigins: allowOrigins, Log: log}, nil)
	if err != nil {
		return nil, err
	}
	return s.newRouter(profiler.ProxyRoutes(server, fallback)), nil
}
