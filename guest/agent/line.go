package agent

// LineDevice returns the Terminal.Device of a DZ11's line, as 32V and the BSDs number it.
func LineDevice(line int) uint16 {
	const major = 1
	return uint16(major<<8 | line)
}
