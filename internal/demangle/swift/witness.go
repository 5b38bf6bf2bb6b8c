package swift

// witnessRules are for what makes a type conform to a protocol, and for the copies and releases of values.
var witnessRules = map[string]rule{
	"WP": {operands: "c", text: "protocol witness table for %0"},
	"Wp": {operands: "c", text: "protocol witness table pattern for %0"},
	"WG": {operands: "c", text: "generic protocol witness table for %0"},
	"Wr": {operands: "c", text: "resilient protocol witness table for %0"},
	"WS": {operands: "p", text: "protocol self-conformance witness table for %0"},
	"WL": {operands: "tc", text: "lazy protocol witness table cache variable for type %0 and conformance %1"},
	"WV": {operands: "t", text: "value witness table for %0"},

	"TW": helper("cg", "protocol witness for %1 in conformance %0"),
	"TS": helper("g", "protocol self-conformance witness for %0"),
	"Wa": helper("c", "protocol witness table accessor for %0"),
	"WI": helper("c", "instantiation function for generic protocol witness table for %0"),
	"Wl": helper("tc", "lazy protocol witness table accessor for type %0 and conformance %1"),
	"Wb": helper("cp", "base witness table accessor for %1 in %0"),
	"Wt": helper("ci", "associated type metadata accessor for %1 in %0"),
	"WT": helper("cAp", "associated type witness table accessor for %1 : %2 in %0"),
	"TM": helper("a", "default associated type metadata accessor for %0"),
	"TN": associatedConformance(generated, "default associated conformance accessor for %0.%1: %2"),

	// A capital means that the value witness is not used, which is not shown.
	"WOy": helper("ts", "outlined copy of %0%1"),
	"WOe": helper("ts", "outlined consume of %0%1"),
	"WOr": helper("ts", "outlined retain of %0"),
	"WOs": helper("ts", "outlined release of %0"),
	"WOb": helper("ts", "outlined init with take of %0"),
	"WOB": helper("ts", "outlined init with take of %0"),
	"WOc": helper("ts", "outlined init with copy of %0"),
	"WOC": helper("ts", "outlined init with copy of %0"),
	"WOd": helper("ts", "outlined assign with take of %0"),
	"WOD": helper("ts", "outlined assign with take of %0"),
	"WOf": helper("ts", "outlined assign with copy of %0"),
	"WOF": helper("ts", "outlined assign with copy of %0"),
	"WOh": helper("ts", "outlined destroy of %0"),
	"WOH": helper("ts", "outlined destroy of %0"),
	"WOg": helper("ts", "outlined enum get tag of %0"),
	"WOi": helper("ts#", "outlined enum tag store of %0"),
	"WOj": helper("ts#", "outlined enum project data for load of %0"),
}

// helper is the rule for code that has no source of its own.
func helper(operands, text string) rule {
	return rule{operands: operands, text: text, flags: generated}
}

func valueWitnessRules() map[string]rule {
	table := map[string]rule{}
	for code, name := range map[string]string{
		"al": "allocateBuffer", "de": "deallocateBuffer", "pr": "projectBuffer",
		"ca": "assignWithCopy", "ta": "assignWithTake", "cp": "initializeWithCopy", "tk": "initializeWithTake",
		"xx": "destroy", "XX": "destroyBuffer", "Xx": "destroyArray",
		"CP": "initializeBufferWithCopyOfBuffer", "Cp": "initializeBufferWithCopy",
		"TK": "initializeBufferWithTakeOfBuffer", "Tk": "initializeBufferWithTake",
		"Cc": "initializeArrayWithCopy", "Tt": "initializeArrayWithTakeFrontToBack", "tT": "initializeArrayWithTakeBackToFront",
		"xs": "storeExtraInhabitant", "xg": "getExtraInhabitantIndex",
		"ug": "getEnumTag", "up": "destructiveProjectEnumData", "ui": "destructiveInjectEnumTag",
		"et": "getEnumTagSinglePayload", "st": "storeEnumTagSinglePayload",
	} {
		table["w"+code] = helper("t", name+" for %0")
	}
	return table
}
