---
triple:          'arm64-apple-darwin'
binary-path:     Demo
relocations:
  - { offset: 0x22, size: 0x8, addend: 0x0, symName: _main, symObjAddr: 0x0, symBinAddr: 0x100000418, symSize: 0x74 }
  - { offset: 0x1AE, size: 0x8, addend: 0x0, symName: _main, symObjAddr: 0x0, symBinAddr: 0x100000418, symSize: 0x74 }
  - { offset: 0x2BD, size: 0x8, addend: 0x0, symName: __ZN4demo4Cart3addEPKNS_7ProductEi, symObjAddr: 0x0, symBinAddr: 0x10000048C, symSize: 0x2C }
  - { offset: 0x33A, size: 0x8, addend: 0x0, symName: __ZN4demo4Cart3addEPKNS_7ProductEi, symObjAddr: 0x0, symBinAddr: 0x10000048C, symSize: 0x2C }
  - { offset: 0x385, size: 0x8, addend: 0x0, symName: __ZNK4demo4Cart5totalEv, symObjAddr: 0x2C, symBinAddr: 0x1000004B8, symSize: 0x40 }
  - { offset: 0x43E, size: 0x8, addend: 0x0, symName: __ZN4demo12find_productEPKc, symObjAddr: 0x0, symBinAddr: 0x1000004F8, symSize: 0x54 }
  - { offset: 0x46F, size: 0x8, addend: 0x0, symName: __ZN4demoL6kShelfE, symObjAddr: 0xC0, symBinAddr: 0x100004010, symSize: 0x0 }
  - { offset: 0x47C, size: 0x8, addend: 0x0, symName: __ZN4demo12find_productEPKc, symObjAddr: 0x0, symBinAddr: 0x1000004F8, symSize: 0x54 }
  - { offset: 0x58C, size: 0x8, addend: 0x0, symName: __ZN4demo8checkoutERKNS_4CartEi, symObjAddr: 0x54, symBinAddr: 0x10000054C, symSize: 0x6C }
...
