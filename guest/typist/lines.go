package typist

// LineEnders are the keys that end a line or throw it away: Return, newline, and control-C, D, U and Z.
const LineEnders = "\r\n\x03\x04\x15\x1a"
