package dwarfline

// form is how an attribute's value is written (§7.5.6). GNU's are renumbered to fit a byte.
type form uint8

const (
	formAddr          form = 0x01
	formBlock2        form = 0x03
	formBlock4        form = 0x04
	formData2         form = 0x05
	formData4         form = 0x06
	formData8         form = 0x07
	formString        form = 0x08
	formBlock         form = 0x09
	formBlock1        form = 0x0a
	formData1         form = 0x0b
	formFlag          form = 0x0c
	formSdata         form = 0x0d
	formStrp          form = 0x0e
	formUdata         form = 0x0f
	formRefAddr       form = 0x10
	formRef1          form = 0x11
	formRef2          form = 0x12
	formRef4          form = 0x13
	formRef8          form = 0x14
	formRefUdata      form = 0x15
	formIndirect      form = 0x16
	formSecOffset     form = 0x17
	formExprloc       form = 0x18
	formFlagPresent   form = 0x19
	formStrx          form = 0x1a
	formAddrx         form = 0x1b
	formRefSup4       form = 0x1c
	formStrpSup       form = 0x1d
	formData16        form = 0x1e
	formLineStrp      form = 0x1f
	formRefSig8       form = 0x20
	formImplicitConst form = 0x21
	formLoclistx      form = 0x22
	formRnglistx      form = 0x23
	formRefSup8       form = 0x24
	formStrx1         form = 0x25
	formStrx2         form = 0x26
	formStrx3         form = 0x27
	formStrx4         form = 0x28
	formAddrx1        form = 0x29
	formAddrx2        form = 0x2a
	formAddrx3        form = 0x2b
	formAddrx4        form = 0x2c

	formRefAlt      form = 0xfd // DW_FORM_GNU_ref_alt
	formAddrxOffset form = 0xfe // DW_FORM_LLVM_addrx_offset
	formUnknown     form = 0xff
)

func parseForm(code uint64) form {
	switch {
	case code <= uint64(formAddrx4):
		return form(code)
	case code == 0x1f01: // DW_FORM_GNU_addr_index
		return formAddrx
	case code == 0x1f02: // DW_FORM_GNU_str_index
		return formStrx
	case code == 0x1f20:
		return formRefAlt
	case code == 0x1f21: // DW_FORM_GNU_strp_alt
		return formStrpSup
	case code == 0x2001:
		return formAddrxOffset
	}
	return formUnknown
}

// shape is what decides the sizes of a unit's forms.
type shape struct {
	version     uint16
	addressSize uint8
	offsetSize  uint8
}

// variableSize is the size of a form whose values say how long they are.
const variableSize = -1

func (s shape) size(f form) int {
	switch f {
	case formFlagPresent, formImplicitConst:
		return 0
	case formData1, formFlag, formRef1, formStrx1, formAddrx1:
		return 1
	case formData2, formRef2, formStrx2, formAddrx2:
		return 2
	case formStrx3, formAddrx3:
		return 3
	case formData4, formRef4, formRefSup4, formStrx4, formAddrx4:
		return 4
	case formData8, formRef8, formRefSig8, formRefSup8:
		return 8
	case formData16:
		return 16
	case formAddr:
		return int(s.addressSize)
	case formRefAddr:
		if s.version == 2 {
			return int(s.addressSize)
		}
		return int(s.offsetSize)
	case formStrp, formSecOffset, formStrpSup, formLineStrp, formRefAlt:
		return int(s.offsetSize)
	}
	return variableSize
}

func (f form) isAddress() bool {
	return f == formAddr || f == formAddrx || f == formAddrxOffset || formAddrx1 <= f && f <= formAddrx4
}

func (f form) isBlock() bool {
	return f == formExprloc || f == formBlock || f == formBlock1 || f == formBlock2 || f == formBlock4
}
