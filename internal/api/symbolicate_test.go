package api_test

import (
	"encoding/json"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"symbolserver/internal/api/apitest"
)

func TestSymbolicateJSON(t *testing.T) {
	var got, want any
	startDemo(t).Post(symbolicate, `{
		"modules": [{"name": "Demo", "debug_id": "`+demoID+`", "load_address": "0x104a3c000"}],
		"stacks": [{"name": "main", "frames": [{"address": "0x104a3c4d4"}]}]}`,
	).Want(http.StatusOK).WantHeader("Content-Type", "application/json").WantHeader("Retry-After", "").JSON(&got)

	// Names and positions are llvm-symbolizer's.
	err := json.Unmarshal([]byte(`[{"name": "main", "frames": [{
		"status": "resolved", "module": "Demo", "module_index": 0,
		"address": "0x104a3c4d4", "offset": "0x4d4", "vmaddr": "0x1000004d4",
		"function": "demo::Cart::total() const", "symbol": "_ZNK4demo4Cart5totalEv", "function_offset": "0x1c",
		"file": "/src/demo/cart.cpp", "line": 16, "column": 12,
		"inlines": [
			{"function": "demo::unit_price(demo::Product const*)", "symbol": "_ZN4demo10unit_priceEPKNS_7ProductE",
			 "file": "/src/demo/item.h", "line": 16, "column": 19},
			{"function": "demo::price(demo::Item const*)", "symbol": "_ZN4demo5priceEPKNS_4ItemE",
			 "file": "/src/demo/item.h", "line": 20, "column": 10}]}]}]`), &want)
	if got = got.(map[string]any)["stacks"]; err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v\nwant %v (%v)", got, want, err)
	}
}

func TestSymbolicateText(t *testing.T) {
	s := startDemo(t)
	const line = "#0  /src/demo/cart.cpp:16:demo::Cart::total() const+0x1c (Demo)\n"
	for query, body := range map[string]string{
		"":                                   "Demo " + demoID + " 0x4d4",
		"?numbers=vmaddr":                    "Demo " + demoID + " 0x1000004d4",
		"?match_by_name=true":                "Demo 0x1000004d4",
		"?match_by_name=true&numbers=offset": "Demo 0x4d4",
	} {
		s.Post(symbolicate+query, body, "Accept: text/plain").Want(http.StatusOK, line).WantHeader("Content-Type", "text/plain; charset=utf-8")
	}
	// 0x4b8 is the first byte of total, so the byte before it is in add.
	s.Post(symbolicate+"?return_addresses=all", "Demo "+demoID+" 0x4b8").Want(http.StatusOK, "demo::Cart::add")
}

func TestAcceptChoosesTheReply(t *testing.T) {
	s := startDemo(t)
	for accept, text := range map[string]bool{
		"*/*":                               false,
		"text/plain":                        true,
		"Text/Plain; charset=utf-8":         true,
		"text/plain, */*":                   true,
		"application/json, text/plain, */*": false, // axios, unasked
		"application/json;q=0.5, text/*":    true,
		"text/plain;q=0":                    false,
		"text/html, */*;q=0.8":              false,
	} {
		kind := s.Post(symbolicate, demoRequest, "Accept: "+accept).Want(http.StatusOK).Header.Get("Content-Type")
		if strings.HasPrefix(kind, "text/plain") != text {
			t.Errorf("Accept: %s gave %s", accept, kind)
		}
	}
}

func TestOneBadModuleFailsNoOther(t *testing.T) {
	var reply struct {
		Stacks []struct{ Frames []struct{ Status string } }
	}
	startDemo(t).Post(symbolicate, `{"stacks": [
		{"frames": [{"module": "[vdso]", "debug_id": "", "offset": 16}, {"address": "0xbeef"},
		            {"debug_id": "00000000-0000-0000-0000-000000000000", "offset": 16}]},
		{"frames": [{"debug_id": "`+demoID+`", "offset": "0x4d4"}]}]}`).Want(http.StatusOK).JSON(&reply)
	var got []string
	for _, s := range reply.Stacks {
		for _, frame := range s.Frames {
			got = append(got, frame.Status)
		}
	}
	if want := []string{"module_unresolved", "no_module", "module_unresolved", "resolved"}; !reflect.DeepEqual(got, want) {
		t.Errorf("statuses %v, want %v", got, want)
	}
}

func TestBadRequestsNameThePlace(t *testing.T) {
	s := apitest.Start(t)
	s.Post(symbolicate, `{"stacks": [{"frames": [{"module": "A", "offset": "16"}]}]}`).Want(http.StatusBadRequest, "stacks[0].frames[0].offset")
	s.Post(symbolicate, `{"modules": [{"name": "A", "loadaddress": 1}], "stacks": []}`).Want(http.StatusBadRequest, "loadaddress")
	s.Post(symbolicate, "A 0x1\nA sixteen\n").Want(http.StatusBadRequest, "line 2")
	s.Post(symbolicate, "").Want(http.StatusBadRequest, "empty")
}

func TestAnOutageIsIncompleteAndNeverMissing(t *testing.T) {
	source := apitest.NewSource(t)
	s := startDemo(t, source.Use)
	s.Post(symbolicate, demoRequest).Want(http.StatusOK, resolved)
	source.Failing.Store(true)

	s.Post(symbolicate, "Demo "+demoID+" 0x4d4\n"+unknownRequest(1)).
		Want(http.StatusOK, resolved, `"complete":false`, `"status":"unavailable"`).WantHeader("Retry-After", "2")
	s.Post(symbolicate+"/report", crashReport(unknownID(2))).Want(http.StatusOK, `"complete":false`).WantHeader("Retry-After", "2")
	s.Get("/v1/modules/" + unknownID(3)).Want(http.StatusServiceUnavailable)
	s.Get("/v1/modules/" + unknownID(3) + "/files/debuginfo").Want(http.StatusServiceUnavailable)
	s.Get("/v1/missing-modules").Want(http.StatusOK, `"modules":[]`)
	s.Get("/readyz").Want(http.StatusOK)
}

func TestALongReplyIsWhole(t *testing.T) {
	const frames = 2000
	reply := startDemo(t).Post(symbolicate+"?return_addresses=none", strings.Repeat("Demo "+demoID+" 0x4d4\n", frames), "Accept: text/plain")
	if got := strings.Count(string(reply.Want(http.StatusOK).Body), "+0x1c (Demo)\n"); got != frames {
		t.Errorf("%d frames, want %d", got, frames)
	}
}
