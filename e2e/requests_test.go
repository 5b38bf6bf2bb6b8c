package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// The methods here may be called from any goroutine: they report with Error, never Fatal.

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 16}}

// response is a whole reply. Its Status is 0, and its Body the error, if there was none.
type response struct {
	Status int
	Header http.Header
	Body   []byte
}

func (r response) String() string { return fmt.Sprintf("%d %.600s", r.Status, r.Body) }

func (r *replica) do(ctx context.Context, method, path string, body io.Reader) response {
	request, err := http.NewRequestWithContext(ctx, method, r.URL+path, body)
	if err != nil {
		return response{Body: []byte(err.Error())}
	}
	reply, err := client.Do(request)
	if err != nil {
		return response{Body: []byte(err.Error())}
	}
	defer reply.Body.Close()
	data, err := io.ReadAll(reply.Body)
	if err != nil {
		return response{Body: []byte(err.Error())}
	}
	return response{reply.StatusCode, reply.Header, data}
}

func (r *replica) get(path string) response { return r.do(r.t.Context(), http.MethodGet, path, nil) }

func (r *replica) post(path string, body []byte) response {
	return r.do(r.t.Context(), http.MethodPost, path, bytes.NewReader(body))
}

// upload stores files or archives, which must succeed.
func (r *replica) upload(files ...[]byte) {
	r.t.Helper()
	for _, file := range files {
		if got := r.post("/v1/modules?name=app", file); got.Status != http.StatusOK {
			r.t.Errorf("uploading: %s", got)
		}
	}
}

// metric sums the series of symbolserver_NAME that have all the labels, such as `result="ok"`.
func (r *replica) metric(name string, labels ...string) (sum float64) {
	for line := range strings.Lines(string(r.get("/metrics").Body)) {
		series, ok := strings.CutPrefix(line, "symbolserver_"+name)
		if ok && strings.IndexAny(series, "{ ") == 0 && !slices.ContainsFunc(labels, func(label string) bool { return !strings.Contains(series, label) }) {
			value, _ := strconv.ParseFloat(strings.TrimSpace(series[strings.LastIndexByte(series, ' '):]), 64)
			sum += value
		}
	}
	return sum
}

// stackOf returns a request for exact offsets in one module.
func stackOf(id string, offsets ...uint64) []byte {
	frames := make([]string, len(offsets))
	for i, offset := range offsets {
		frames[i] = fmt.Sprintf(`{"debug_id":%q,"offset":%d}`, id, offset)
	}
	return fmt.Appendf(nil, `{"return_addresses":"none","stacks":[{"frames":[%s]}]}`, strings.Join(frames, ","))
}

// answer is the reply to POST /v1/symbolicate, read without the product's own decoder.
type answer struct {
	response `json:"-"`
	Complete bool
	Stacks   []struct{ Frames []frame }
	Modules  []struct{ Status, Reason string }
}

type frame struct {
	Status, Function, Symbol, File string
	Line, Column                   int
	Inlines                        []frame
}

// symbolicate leaves all but the response empty unless that is a 200.
func (r *replica) symbolicate(request []byte) answer {
	a := answer{response: r.post("/v1/symbolicate", request)}
	if a.Status == http.StatusOK {
		if err := json.Unmarshal(a.Body, &a); err != nil {
			r.t.Errorf("%v in %s", err, a.response)
		}
	}
	return a
}

func (a answer) frames() (frames []frame) {
	for _, stack := range a.Stacks {
		frames = append(frames, stack.Frames...)
	}
	return frames
}
