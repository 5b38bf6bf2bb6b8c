package profiler_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"symbolserver/internal/api/apitest"
	"symbolserver/internal/testenv"
)

const (
	v5       = "/symbolicate/v5"
	demoID   = "4C4C446955553144A121B618C1D186770"
	goneID   = "00112233445566778899AABBCCDDEEFF0"
	demoJob  = `{"memoryMap": [["Demo", "` + demoID + `"]], "stacks": [[[0, 1236]]]}` // see apitest.DemoRequest
	total    = "demo::Cart::total() const"
	profiler = "https://profiler.firefox.com"
)

type place struct {
	Function, File string
	Line           uint32
}

type frame struct {
	Frame          int
	Module         string
	ModuleOffset   string `json:"module_offset"`
	FunctionOffset string `json:"function_offset"`
	FunctionSize   string `json:"function_size"`
	place
	Inlines []place
}

type result struct {
	Stacks       [][]frame
	FoundModules map[string]any                              `json:"found_modules"`
	ModuleErrors map[string][]struct{ Name, Message string } `json:"module_errors"`
}

func results(reply *apitest.Reply) []result {
	var all struct{ Results []result }
	reply.Want(http.StatusOK).JSON(&all)
	return all.Results
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func startDemo(t *testing.T, options ...apitest.Option) *apitest.Server {
	return apitest.Start(t, append(options, apitest.Fixtures(t, "demo"))...)
}

func TestBothShapesOfRequestGetOneShapeOfReply(t *testing.T) {
	s := startDemo(t)
	want := results(s.Post(v5, demoJob))
	f := want[0].Stacks[0][0]
	same(t, fmt.Sprint(f.ModuleOffset, " ", f.Function, "+", f.FunctionOffset, " ", f.Line, f.Inlines[0].Line, f.Inlines[1].Line),
		"0x4d4 "+total+"+0x1c 16 16 20")
	for _, body := range []string{
		`{"version": 5, "jobs": [` + demoJob + `]}`,
		"\ufeff{\"stacks\": [ [\r\n\t[ 0 , 1236 ] ] ], \"x\": {\"jobs\": 1}, \"memoryMap\": [[\"Demo\", \"" + demoID + "\"]]}\r\n",
	} {
		same(t, results(s.Post(v5, body)), want)
	}
	same(t, results(s.Post(v5, `{"jobs": [`+demoJob+`,`+demoJob+`]}`)), append(want, want...))
	s.Post(v5, `{"jobs": []}`).Want(http.StatusOK, `{"results":[]}`)
	s.Post(v5, `{"memoryMap": [], "stacks": [[]]}`).Want(http.StatusOK, `{"results":[{"stacks":[[]],"found_modules":{}}]}`)
}

func TestOddModulesFailAlone(t *testing.T) {
	reply := startDemo(t).Post(v5, `{"memoryMap": [["[vdso]", ""], ["", ""], ["Demo", ""], ["a \"b\"/é", "zz"], ["idle", "`+goneID+`"],
		["any name", "`+demoID+`"], ["any name", "`+demoID+`"], ["gone", "`+goneID+`"]],
		"stacks": [[[0, 1], [1, 2], [2, 1236], [3, 3], [-1, 48879], [4, -1], [7, 18446744073709551615]], [[6, 1236]]]}`)
	r := results(reply)[0]
	same(t, r.Stacks[0], []frame{
		{Frame: 0, Module: "[vdso]", ModuleOffset: "0x1"},
		{Frame: 1, ModuleOffset: "0x2"},
		{Frame: 2, Module: "Demo", ModuleOffset: "0x4d4"},
		{Frame: 3, Module: `a "b"/é`, ModuleOffset: "0x3"},
		{Frame: 4, Module: "<unknown>", ModuleOffset: "0xbeef"},
		{Frame: 5, Module: "idle", ModuleOffset: "-0x1"},
		{Frame: 6, Module: "gone", ModuleOffset: "0xffffffffffffffff"},
	})
	same(t, r.Stacks[1][0].Function, total)
	same(t, r.FoundModules, map[string]any{"[vdso]/": false, "/": false, "Demo/": false, `a "b"/é/zz`: false,
		"idle/" + goneID: nil, "any name/" + demoID: true, "gone/" + goneID: false})
	same(t, r.ModuleErrors["gone/"+goneID][0].Name, "missing")
	same(t, len(r.ModuleErrors), 5)
	same(t, strings.Count(string(reply.Body), `"any name/`), 1)
}

func TestAddressesAreLookedUpAsSent(t *testing.T) {
	lower := strings.ToLower(demoID)
	r := results(startDemo(t).Post(v5, `{"memoryMap": [["Demo", "`+lower+`"]], "stacks": [[[0, 1236], [0, 1208]]]}`))[0]
	same(t, r.Stacks[0][1].Function+"+"+r.Stacks[0][1].FunctionOffset, total+"+0x0")
	same(t, r.FoundModules, map[string]any{"Demo/" + lower: true})
}

func TestALineThatStartsBeforeItsFunctionGivesNoNegativeOffset(t *testing.T) {
	// Till::open starts at 0x1100, and its first line record at 0x10f8, where the PUBLIC from 0x10c0 reaches.
	r := results(apitest.Start(t, apitest.Fixtures(t, "breakpad")).Post(v5,
		`{"memoryMap": [["libshop.so", "443322116655887799AABBCCDDEEFF000"]], "stacks": [[[0, 4348], [0, 4352], [0, 4356]]]}`))[0]
	var got []string
	for _, f := range r.Stacks[0] {
		got = append(got, fmt.Sprintf("%s+%s:%d", f.Function, f.FunctionOffset, f.Line))
	}
	same(t, got, []string{"shop_version+0x3c:0", "shop::Till::open()+0x0:50", "shop::Till::open()+0x4:50"})
}

func TestAnOutageIsNotCalledMissing(t *testing.T) {
	source := apitest.NewSource(t)
	source.Failing.Store(true)
	r := results(apitest.Start(t, source.Use).Post(v5, demoJob).WantHeader("Retry-After", "2"))[0]
	same(t, r.FoundModules, map[string]any{"Demo/" + demoID: false})
	same(t, r.ModuleErrors["Demo/"+demoID][0].Name, "unavailable")
}

func TestMalformedRequestsAreRefusedByPlace(t *testing.T) {
	s := apitest.Start(t, func(c *apitest.Config) { c.API.Limits.MaxFrames, c.API.Limits.MaxModules = 3, 2 })
	job := func(stacks string) string { return `{"memoryMap": [["a", "b"]], "stacks": ` + stacks + `}` }
	for body, cause := range map[string]string{
		`[]`:                           "must be an object",
		`{"stacks": []}`:               "a job must have",
		`{"jobs": [{"memoryMap":[]}]}`: "jobs[0]: a job must have",
		`{"memoryMap": [["a"]]}`:       "memoryMap[0]: a module must be",
		job(`[[[0, 1]]`):               "bad JSON on line 1",
		job(`7`):                       "stacks: must be an array",
		job(`[[], null]`):              "stacks[1]: must be an array",

		`{"jobs": [` + job(`[[[0, 1], [1, 1]]]`) + `]}`: "jobs[0].stacks[0][1]: the module index is 1",
	} {
		s.Post(v5, body).Want(http.StatusBadRequest, cause, `"title":`, `"error":`)
	}
	for _, bad := range []string{`0, 1`, `[]`, `[0]`, `[0, 1, 2]`, `[0, 1.5]`, `[0.0]`, `[0, 1e3]`, `[0, "0x1"]`, `[-2, 1]`, `[0, -2]`, `[0, 18446744073709551616]`} {
		s.Post(v5, job(`[[`+bad+`]]`)).Want(http.StatusBadRequest, "stacks[0][0]: a frame must be")
	}
	s.Post(v5, job(`[[[0,1],[0,1]],[[0,1]]]`)).Want(http.StatusOK)
	s.Post(v5, job(`[[[0,1],[0,1]],[[0,1],[0,1]]]`)).Want(http.StatusRequestEntityTooLarge, "--max-frames")
	s.Post(v5, job(`[[],[],[],[]]`)).Want(http.StatusRequestEntityTooLarge, "--max-frames")
	s.Post(v5, `{"memoryMap": [["a",""],["b",""],["c",""]], "stacks": []}`).Want(http.StatusRequestEntityTooLarge, "--max-modules")
}

func TestTheProfilersOriginIsWelcome(t *testing.T) {
	const allowed, origin = "Access-Control-Allow-Origin", "Origin: " + profiler
	s := startDemo(t, func(c *apitest.Config) { c.API.ReadTokens = []string{"secret"} })
	preflight := s.Do(http.MethodOptions, "/t/secret"+v5, nil, origin,
		"Access-Control-Request-Method: POST", "Access-Control-Request-Headers: content-type,user-agent")
	preflight.Want(http.StatusNoContent).WantHeader(allowed, profiler)
	same(t, strings.ToLower(preflight.Header.Get("Access-Control-Allow-Headers")), "content-type, user-agent")
	s.Post("/t/secret"+v5, demoJob, origin, "Content-Type: text/plain").Want(http.StatusOK, total).WantHeader(allowed, profiler)
	s.Post("/t/secret"+v5, "{", origin).Want(http.StatusBadRequest).WantHeader(allowed, profiler)
	s.Post(v5, demoJob, origin).Want(http.StatusUnauthorized).WantHeader(allowed, profiler)
	s.Post("/t/secret"+v5, demoJob, "Origin: https://foreign.example").Want(http.StatusForbidden).WantHeader(allowed, "")
}

func TestRepliesAreCompressedOnlyWhenAsked(t *testing.T) {
	s := startDemo(t)
	want := results(s.Post(v5, demoJob, "Accept-Encoding: br, gzip;q=0").WantHeader("Content-Encoding", ""))
	reply, err := http.Post(s.URL+v5, "", strings.NewReader(demoJob)) // it asks for gzip, and undoes it
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	var got struct{ Results []result }
	if err := json.NewDecoder(reply.Body).Decode(&got); err != nil || !reply.Uncompressed {
		t.Fatalf("compressed: %t; error: %v", reply.Uncompressed, err)
	}
	same(t, got.Results, want)
}

func TestRealRequestsAreAnsweredFrameForFrame(t *testing.T) {
	s := apitest.Start(t)
	for _, name := range []string{"android32-ci-nonxul", "linux64-ci-nonxul", "macos-ci-nonxul-2", "win64-local-nonxul"} {
		body := testenv.Read(t, testenv.Outside(t, "samples/profiler/"+name+".json"))
		var asked struct {
			MemoryMap [][2]string
			Stacks    [][][2]int
		}
		if err := json.Unmarshal(body, &asked); err != nil {
			t.Fatal(err)
		}
		want := make([][]frame, len(asked.Stacks))
		for i, pairs := range asked.Stacks {
			for position, pair := range pairs {
				want[i] = append(want[i], frame{Frame: position, Module: asked.MemoryMap[pair[0]][0], ModuleOffset: fmt.Sprintf("%#x", pair[1])})
			}
		}
		r := results(s.Post(v5, string(body)))[0]
		same(t, r.Stacks, want)
		same(t, len(r.FoundModules), len(asked.MemoryMap))
	}
}
