package apitest

// The demo's files under testdata/, and its UUID as llvm-dwarfdump gives it.
const (
	DemoBinary = "demo/Demo"
	DemoDWARF  = "demo/Demo.dSYM/Contents/Resources/DWARF/Demo"
	DemoID     = "4C4C4469-5555-3144-A121-B618C1D18677"
)

// DemoRequest asks for one frame of the demo. llvm-symbolizer puts it in
// unit_price (item.h:16:19), inlined into price (item.h:20:10), inlined into
// demo::Cart::total() const (cart.cpp:16:12), which starts at 0x4b8.
const DemoRequest = `{"stacks": [{"frames": [{"module": "Demo", "debug_id": "` + DemoID + `", "offset": "0x4d4"}]}]}`

// Resolved is in every JSON reply that has a frame with a line.
const Resolved = `"status":"resolved"`
