package client

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
)

// maxForwarded holds the reply to any profile that a browser can open.
const maxForwarded = 1 << 30

// Post sends a body to a route as it is, and returns the reply's.
func (c *Client) Post(ctx context.Context, route string, body []byte) (reply []byte, err error) {
	// The transport may still be reading after a refusal, when the caller has reused its buffer.
	err = c.call(ctx, http.MethodPost, route, nil, bytes.Clone(body), func(r io.Reader) (err error) {
		if reply, err = io.ReadAll(io.LimitReader(r, maxForwarded+1)); len(reply) > maxForwarded {
			return fmt.Errorf("it is over %d MiB", maxForwarded>>20)
		}
		return err
	})
	return reply, err
}
