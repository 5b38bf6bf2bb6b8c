// Package e2e tests the built program as its users run it: as commands, and as
// replicas on loopback. Under "go test -race" the program has the race detector too.
package e2e
