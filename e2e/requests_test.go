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
	"time"
)

// The methods here may be called from any goroutine: they report with Error, never Fatal.

// client drops a spare connection before a replica would, which waits 10 s for a first request.
var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 16, IdleConnTimeout: 5 * time.Second}}

// response is a whole reply. Its Status is 0, and its Body the error, if there was none.
type response struct {
	Status int
	Header http.Header
	Body   []byte
}

func (r response) String() string { return fmt.Sprintf("%d %.600s", r.Status, r.Body) }

func (r *replica) do(ctx context.Context, method, path string, body io.Reader) response {
	var data bytes.Buffer
	status, header := r.exchange(ctx, method, path, body, &data)
	if status == 0 {
		return response{Body: data.Bytes()[max(data.Len()-200, 0):]}
	}
	return response{status, header, data.Bytes()}
}

// exchange copies a reply to w. If there is no whole reply the status is 0, and the error follows in w.
func (r *replica) exchange(ctx context.Context, method, path string, body io.Reader, w io.Writer) (status int, header http.Header) {
	request, err := http.NewRequestWithContext(ctx, method, r.URL+path, body)
	var reply *http.Response
	if err == nil {
		reply, err = client.Do(request)
	}
	if err == nil {
		defer reply.Body.Close()
		_, err = io.Copy(w, reply.Body)
	}
	if err != nil {
		fmt.Fprint(w, err)
		return 0, nil
	}
	return reply.StatusCode, reply.Header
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
func (r *replica) metric(name string, labels ...string) float64 {
	return sumSeries(r.get("/metrics").Body, "symbolserver_"+name, labels...)
}

func sumSeries(metrics []byte, name string, labels ...string) (sum float64) {
	for line := range strings.Lines(string(metrics)) {
		series, ok := strings.CutPrefix(line, name)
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
