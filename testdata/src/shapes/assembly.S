// A function with no size, no type and no DWARF.
#ifdef __APPLE__
#define hand_written _hand_written
#endif
	.text
	.p2align 2
	.globl hand_written
hand_written:
	nop
	nop
#ifdef __arm__
	bx lr
#else
	ret
#endif

#ifdef __APPLE__
	.subsections_via_symbols
#else
	.section .note.GNU-stack, "", %progbits
#endif
