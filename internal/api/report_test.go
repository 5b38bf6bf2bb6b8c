package api_test

import (
	"net/http"
	"strings"
	"testing"
)

const reportRoute = symbolicate + "/report"

// crashReport is a crash in the demo, as built with that UUID.
func crashReport(id string) string {
	return `Incident Identifier: 11111111-2222-3333-4444-555555555555
Process:             Demo [100]
Code Type:           ARM-64 (Native)
OS Version:          iPhone OS 18.2 (22C152)

Exception Type:  EXC_BAD_ACCESS (SIGSEGV)
Triggered by Thread:  0

Thread 0 Crashed:
0   Demo                          	0x0000000104a3c4d4 0x104a3c000 + 1236
1   libdyld.dylib                 	0x00000001a0001000 0x1a0000000 + 4096

Binary Images:
0x104a3c000 - 0x104a43fff Demo arm64  <` + strings.ToLower(strings.ReplaceAll(id, "-", "")) + `> /private/var/containers/Bundle/Application/A/Demo.app/Demo
0x1a0000000 - 0x1a0007fff libdyld.dylib arm64e  <0123456789abcdef0123456789abcdef> /usr/lib/system/libdyld.dylib
`
}

func TestReportInEachForm(t *testing.T) {
	s := startDemo(t)
	const filled = "demo::Cart::total() const + 28 (cart.cpp:16)"
	report := crashReport(demoID)
	s.Post(reportRoute, report).Want(http.StatusOK, `"report_format":"apple-crash"`, `"crashed":true`, `"complete":true`, resolved)
	s.Post(reportRoute+"?format=json", report, "Accept: text/plain").Want(http.StatusOK, resolved)
	s.Post(reportRoute, report, "Accept: text/plain").Want(http.StatusOK, filled, "Incident Identifier")
	s.Post(reportRoute+"?format=text", gzipped(t, report)).Want(http.StatusOK, filled, "Incident Identifier")
	s.Post(reportRoute+"?format=crash", report).Want(http.StatusOK, filled).WantHeader("Content-Type", "text/plain; charset=utf-8")
}

func TestATraceGetsItsIDsFromTheQuery(t *testing.T) {
	s := startDemo(t)
	const trace = " #0 0x0000000104a3c4d5 (Demo+0x1000004d5)\n #1 0x0000000104a3c564 (Demo+0x100000564)\n"
	s.Post(reportRoute, trace).Want(http.StatusOK, `"status":"module_unresolved"`)
	s.Post(reportRoute+"?module=Other="+unknownID(1)+"&module=Demo="+demoID, trace).Want(http.StatusOK, "demo::checkout")
	s.Post(reportRoute+"?match_by_name=true", trace).Want(http.StatusOK, "demo::checkout", `"matched_by":"name"`)
}

func TestWhatIsNoReportGetsTheFormats(t *testing.T) {
	startDemo(t).Post(reportRoute, "Dear team,\nit crashed again.\n").Want(http.StatusUnprocessableEntity, "MetricKit")
}
