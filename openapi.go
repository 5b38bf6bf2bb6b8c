// Package symbolserver embeds the files at the top of the repository that the
// server hands out. The program itself is cmd/symbolserver.
package symbolserver

import _ "embed" // for go:embed

// OpenAPI is the description of the HTTP interface.
//
//go:embed openapi.yaml
var OpenAPI []byte
