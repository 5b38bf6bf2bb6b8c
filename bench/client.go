package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"
)

// caller repeats one request on one connection. It does as little as it can,
// since it shares the cores with the server that it measures.
type caller struct {
	connection net.Conn
	replies    *bufio.Reader
	request    []byte
	discard    []byte
}

func (s *server) dial(route string, body []byte) *caller {
	target := must(url.Parse(s.url + route))
	c := &caller{connection: must(net.Dial("tcp", target.Host)), discard: make([]byte, 256<<10)}
	c.replies = bufio.NewReaderSize(c.connection, 4<<10)
	c.request = fmt.Appendf(nil, "POST %s HTTP/1.1\r\nHost: %s\r\nContent-Length: %d\r\n\r\n%s", target.Path, target.Host, len(body), body)
	return c
}

// call makes the request, and copies the reply to keep, which may be nil.
func (c *caller) call(keep *bytes.Buffer) cost {
	start := time.Now()
	must(c.connection.Write(c.request))
	reply, err := http.ReadResponse(c.replies, nil)
	check(err)
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		panic(fmt.Sprintf("%s: %s", reply.Status, must(io.ReadAll(reply.Body))))
	}
	var to io.Writer = struct{ io.Writer }{io.Discard} // without its ReadFrom, which reads in small pieces
	if keep != nil {
		to = keep
	}
	must(io.CopyBuffer(to, reply.Body, c.discard))
	return cost{seconds: time.Since(start).Seconds()}
}

// ask makes one request whose reply must name so many frames' functions.
func (s *server) ask(route string, body []byte, named int) ([]byte, cost) {
	c := s.dial(route, body)
	defer c.connection.Close()
	var reply bytes.Buffer
	result := c.call(&reply)
	expect(reply.Bytes(), `"function_offset"`, named)
	return reply.Bytes(), result
}

// timed returns a contender that makes one request of the profiler's.
func (s *server) timed(body []byte) func() cost {
	return func() cost {
		c := s.dial(profilerRoute, body)
		defer c.connection.Close()
		return c.call(nil)
	}
}

// saturated returns a contender that keeps the server busy for a second.
func (s *server) saturated(route string, body []byte) func() cost {
	const connections = 8
	return func() cost {
		var group sync.WaitGroup
		var counts [connections]float64
		start := time.Now()
		for i := range counts {
			c := s.dial(route, body)
			group.Go(func() {
				defer c.connection.Close()
				for ; time.Since(start) < time.Second; counts[i]++ {
					c.call(nil)
				}
			})
		}
		group.Wait()
		var result cost
		for _, count := range counts {
			result.perSecond += count / time.Since(start).Seconds()
		}
		return result
	}
}
