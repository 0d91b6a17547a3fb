package float

// ExponentMask returns the bits of a datum, as it lies in memory, that hold the exponent.
func (f Format) ExponentMask() uint64 { return 0x7FFF &^ (0x7FFF >> f.layout().expBits) }
